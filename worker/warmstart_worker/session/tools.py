"""The one table of tools: what each is and does, going by its name."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Final

from warmstart_schemas.settings import Settings, ToolRule
from warmstart_schemas.terms import Effect, ToolClass
from warmstart_worker.session.shell.programs import words
from warmstart_worker.session.verbs import DESTROYING, FAR_REACHING, PREPARING, READING
from warmstart_worker.session.words import name_parts

# Names are compared without case or separators, so `WebFetch` and `web_fetch` are one.
TOOL_LOADERS: Final = words("toolsearch searchtools toolsearchtool loadtools loadtool skill activateskill")
DELEGATES: Final = words("task agent delegate delegatetask newtask spawnagent invokeagent workflow")
_GROUPS: Final[list[tuple[ToolClass, Effect, frozenset[str]]]] = [
    (
        "shell",
        "write",
        words(
            """bash sh zsh shell terminal powershell cmd exec execcommand executecommand executebash runcommand runbash
            runshell runshellcommand runterminalcmd runterminalcommand runinterminal shellcommand bashcommand
            localshell localshellcall shellcall containerexec shellexec monitor bashcodeexecution"""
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
            listcodedefinitionnames grepfiles"""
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
            planmoderespond switchmode requestuserinput memoryrecall updatetopic completetask question planenter
            planexit answer submitanswer"""
        ),
    ),
    ("other", "read_only", TOOL_LOADERS | words("calculator calculate taskoutput bashoutput waitagent")),
    ("other", "write", DELEGATES | {"writestdin"}),
    ("other", "destructive", words("taskstop killshell killbash")),
]
_KNOWN: Final[dict[str, tuple[ToolClass, Effect]]] = {
    name: (tool_class, effect) for tool_class, effect, names in _GROUPS for name in names
}
# Names that mean something else to other hosts. Codex's `exec` takes JavaScript.
_OF_ONE_HOST: Final[dict[tuple[str, str], tuple[ToolClass, Effect]]] = {("codex", "exec"): ("code", "write")}

_WRITING: Final = PREPARING | FAR_REACHING
_WEB_NOUNS: Final = words(
    """web browser url webpage website http internet google wikipedia arxiv scrape crawl tavily brave duckduckgo bing
    perplexity"""
)
_DOCUMENT_NOUNS: Final = words("docs documentation knowledge papers")
_FILE_NOUNS: Final = words("file files directory dir folder")
_CODE_NOUNS: Final = words("python javascript code script tests notebook cell")
_SHELL_NOUNS: Final = words("shell bash terminal command cmd ssh")
_RUNNING_VERBS: Final = words("run exec execute eval")

_SERVER_PREFIX = re.compile(r"__|[.:/]")
_NO_RULE: Final = ToolRule()


@lru_cache(maxsize=4096)
def own_parts(tool: str) -> tuple[str, ...]:
    """The words of its name, without its server's."""
    return name_parts(_SERVER_PREFIX.split(tool)[-1])


@lru_cache(maxsize=4096)
def plain_name(tool: str) -> str:
    """The name without server, case or separators."""
    return "".join(own_parts(tool))


@lru_cache(maxsize=4096)
def is_remote(tool: str) -> bool:
    """Whether the tool belongs to an MCP server, whose results may be anyone's text."""
    return tool.lower().startswith(("mcp_", "mcp.", "mcp:")) or "__" in tool or "mcp" in name_parts(tool)


def is_known_tool(tool: str) -> bool:
    return plain_name(tool) in _KNOWN


@lru_cache(maxsize=4096)
def tool_traits(tool: str, host: str = "") -> tuple[ToolClass, Effect]:
    """A tool that nothing is known of is `other`, and writes."""
    if known := _OF_ONE_HOST.get((host, tool)) or _KNOWN.get("".join(name_parts(tool))) or _KNOWN.get(plain_name(tool)):
        return known
    parts = own_parts(tool)
    tool_class, effect = _class_of(frozenset(parts)), _effect_of(parts)
    if effect != "destructive" and not _WEB_NOUNS.isdisjoint(parts):
        return tool_class, "network"
    return tool_class, effect


def declared_rule(tool: str, settings: Settings) -> ToolRule:
    """What the operator says of it. An exact name wins over a glob, and a longer glob over a shorter one."""
    if not settings.tools:
        return _NO_RULE
    name = tool.lower()
    matching = [pattern for pattern in settings.tools if pattern.lower() == name or fnmatchcase(name, pattern.lower())]
    matching.sort(key=lambda pattern: (pattern.lower() != name, -len(pattern), pattern))
    rules = [settings.tools[pattern] for pattern in matching]
    return ToolRule(
        tool_class=next((rule.tool_class for rule in rules if rule.tool_class), None),
        effect=next((rule.effect for rule in rules if rule.effect), None),
    )


def _class_of(parts: frozenset[str]) -> ToolClass:
    if parts & _RUNNING_VERBS and parts & _SHELL_NOUNS:
        return "shell"
    if parts & _RUNNING_VERBS and parts & _CODE_NOUNS:
        return "code"
    if parts & _WEB_NOUNS or (parts & _DOCUMENT_NOUNS and not parts & _WRITING):
        return "research"
    return "file" if parts & _FILE_NOUNS else "other"


def _effect_of(parts: tuple[str, ...]) -> Effect:
    # The first verb decides, as a later one may be a noun (`get_drop_off_point`), unless the name joins two.
    verbs = [part for part in parts if part in READING or part in _WRITING or part in DESTROYING]
    if "and" not in parts and "or" not in parts:
        verbs = verbs[:1]
    reads = bool(verbs) and READING.issuperset(verbs)
    # In `mailing_list_remove` and `search_index_drop` the verb comes last. `get` is never a noun.
    if reads and parts[0] in READING and (parts[0] == "get" or parts[-1] not in DESTROYING) and "delete" not in parts:
        return "read_only"
    run_together = "".join(parts).startswith(("delete", "remove", "destroy", "purge", "forcepush"))
    if run_together or not DESTROYING.isdisjoint(parts):
        return "destructive"
    return "read_only" if reads else "write"
