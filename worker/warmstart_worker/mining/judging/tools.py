"""What a tool is and does, going by its name alone."""

import re
from functools import lru_cache
from typing import Final

from warmstart_schemas.terms import Effect, ToolClass
from warmstart_worker.mining.shell.programs import words

# Names are compared without case or separators, so `WebFetch` and `web_fetch` are one.
TOOL_LOADERS: Final = words("toolsearch searchtools toolsearchtool loadtools loadtool skill")
DELEGATES: Final = words("task agent delegate delegatetask newtask")
_GROUPS: Final[list[tuple[ToolClass, Effect, frozenset[str]]]] = [
    (
        "shell",
        "write",
        words(
            """bash sh zsh shell terminal powershell cmd exec execcommand executecommand executebash runcommand runbash
            runshell runshellcommand runterminalcmd runterminalcommand runinterminal shellcommand bashcommand
            localshell localshellcall shellcall containerexec shellexec monitor"""
        ),
    ),
    (
        "code",
        "write",
        words(
            """executecode runcode codeexecution codeinterpreter python pythonrepl runpython ipython executeipythoncell
            pythoninterpreter repl jsrepl process bgprocess runtests"""
        ),
    ),
    ("code", "read_only", words("lsp getdiagnostics")),
    (
        "file",
        "read_only",
        words(
            """read view cat ls glob grep find readfile readmanyfiles fileread viewfile openfile searchfiles filesearch
            globsearch grepsearch contentsearch codebasesearch searchfilecontent listdir listdirectory listfiles
            pdfread notebookread viewimage open goto scrollup scrolldown filemap codesearch viewcodeitem
            listcodedefinitionnames"""
        ),
    ),
    (
        "file",
        "write",
        words(
            """write edit multiedit patch applypatch applydiff replace strreplace searchreplace writefile filewrite
            editfile fileedit createfile notebookedit strreplaceeditor strreplacebasededittool texteditor fileeditor
            gitoperations create insert insertcontent searchandreplace editblock strreplaceedit"""
        ),
    ),
    (
        "research",
        "network",
        words("websearch webfetch webextract websearchtool websearchcall fetch fetchurl browser browse httprequest"),
    ),
    ("research", "read_only", words("sessionsearch visionanalyze searchdocuments")),
    (
        "bookkeeping",
        "read_only",
        words(
            """think thinking sequentialthinking todo todos todoread todowrite todoset writetodos updatetodolist
            managetodolist updateplan tasktracker taskcreate taskupdate tasklist taskget clarify skillslist skillview
            askuserquestion askuser askfollowupquestion enterplanmode exitplanmode reportintent scratchpad notes
            takenote memory memorystore savememory finish attemptcompletion marktaskcomplete finalanswer
            planmoderespond switchmode"""
        ),
    ),
    ("other", "read_only", TOOL_LOADERS | words("calculator calculate taskoutput bashoutput memoryrecall")),
    ("other", "write", DELEGATES | {"writestdin"}),
    ("other", "destructive", words("taskstop")),
]
_KNOWN: Final[dict[str, tuple[ToolClass, Effect]]] = {
    name: (tool_class, effect) for tool_class, effect, names in _GROUPS for name in names
}

DESTRUCTIVE_VERBS: Final = words(
    """delete del remove rm drop destroy purge wipe erase kill terminate truncate revoke forget uninstall prune unlink
    discard trash flush shutdown"""
)
READING_VERBS: Final = words(
    "get list search read find view show describe lookup look fetch check count inspect retrieve recall resolve"
)
_WRITING_VERBS: Final = words(
    """create update set add write edit modify put post send insert replace patch apply run execute book cancel move
    merge push upload submit save start stop mark"""
)
_WEB_NOUNS: Final = words(
    """web browser url webpage website http internet google wikipedia arxiv scrape crawl tavily brave duckduckgo bing
    perplexity"""
)
_DOCUMENT_NOUNS: Final = words("docs documentation knowledge papers")
_FILE_NOUNS: Final = words("file files directory dir folder")
_CODE_NOUNS: Final = words("python javascript code script tests notebook cell")
_SHELL_NOUNS: Final = words("shell bash terminal command cmd ssh")
_RUNNING_VERBS: Final = words("run exec execute eval")

_NAME_PARTS = re.compile(r"[A-Z]++(?![a-z])|[A-Z]?[a-z]++")
_SERVER_PREFIX = re.compile(r"__|[.:/]")
_MAX_NAME_CHARS: Final = 200


def name_parts(name: str) -> list[str]:
    """The lower-cased words of a name in any style: `getUserID` is get, user, id."""
    return [part.lower() for part in _NAME_PARTS.findall(name[:_MAX_NAME_CHARS])]


@lru_cache(maxsize=4096)
def plain_name(tool: str) -> str:
    """The name without server, case or separators."""
    return "".join(name_parts(_SERVER_PREFIX.split(tool)[-1]))


def is_remote(tool: str) -> bool:
    """Whether the tool belongs to an MCP server, whose results may be anyone's text."""
    return tool.lower().startswith(("mcp_", "mcp.", "mcp:")) or "__" in tool or "mcp" in name_parts(tool)


def is_known_tool(tool: str) -> bool:
    return plain_name(tool) in _KNOWN


@lru_cache(maxsize=4096)
def tool_traits(tool: str) -> tuple[ToolClass, Effect]:
    """A tool that nothing is known of is `other`, and writes."""
    if known := _KNOWN.get("".join(name_parts(tool))) or _KNOWN.get(plain_name(tool)):
        return known
    parts = name_parts(_SERVER_PREFIX.split(tool)[-1])
    tool_class, effect = _class_of(frozenset(parts)), _effect_of(parts)
    if effect != "destructive" and not _WEB_NOUNS.isdisjoint(parts):
        return tool_class, "network"
    return tool_class, effect


def _class_of(parts: frozenset[str]) -> ToolClass:
    if parts & _RUNNING_VERBS and parts & _SHELL_NOUNS:
        return "shell"
    if parts & _RUNNING_VERBS and parts & _CODE_NOUNS:
        return "code"
    if parts & _WEB_NOUNS or (parts & _DOCUMENT_NOUNS and not parts & _WRITING_VERBS):
        return "research"
    return "file" if parts & _FILE_NOUNS else "other"


def _effect_of(parts: list[str]) -> Effect:
    # The first verb decides, as a later one may be a noun (`get_drop_off_point`), unless the name joins two.
    verbs = [part for part in parts if part in READING_VERBS or part in _WRITING_VERBS or part in DESTRUCTIVE_VERBS]
    if "and" not in parts and "or" not in parts:
        verbs = verbs[:1]
    reads = bool(verbs) and READING_VERBS.issuperset(verbs)
    # In `mailing_list_remove` and `search_index_drop` the verb comes last.
    if reads and parts[0] in READING_VERBS and parts[-1] not in DESTRUCTIVE_VERBS and "delete" not in parts:
        return "read_only"
    run_together = "".join(parts).startswith(("delete", "remove", "destroy", "purge", "forcepush"))
    if run_together or not DESTRUCTIVE_VERBS.isdisjoint(parts):
        return "destructive"
    return "read_only" if reads else "write"
