"""What each host's own tools are, and what they do."""

from warmstart_schemas.terms import Effect, ToolClass

Traits = tuple[ToolClass | None, Effect | None]

# A shell's effect depends on the command, which the worker reads.
_SHELL: Traits = ("shell", None)
_RUNS_CODE: Traits = ("code", "write")
_READS_FILES: Traits = ("file", "read_only")
_WRITES_FILES: Traits = ("file", "write")
_FETCHES: Traits = ("research", "network")
_LOOKS_UP: Traits = ("research", "read_only")
_NOTES: Traits = ("bookkeeping", "read_only")
_LOOKS: Traits = ("other", "read_only")
_ACTS: Traits = ("other", "write")
_SENDS: Traits = ("other", "network")
_DESTROYS: Traits = ("other", "destructive")

_NAMES: dict[str, dict[Traits, str]] = {
    "hermes": {
        _SHELL: "terminal",
        _RUNS_CODE: "execute_code process",
        _READS_FILES: "read_file search_files",
        _WRITES_FILES: "write_file patch",
        _FETCHES: "web_search web_extract browser_navigate browser_snapshot browser_scroll browser_back "
        "browser_get_images browser_vision browser_console",
        ("research", "write"): "browser_click browser_type browser_press browser_cdp browser_dialog",
        _LOOKS_UP: "session_search vision_analyze",
        _NOTES: "todo clarify skills_list skill_view",
        ("bookkeeping", "write"): "memory",
        _ACTS: "delegate_task cronjob skill_manage computer_use ha_call_service",
    },
    "claude-code": {
        _SHELL: "bash powershell monitor",
        _READS_FILES: "read glob grep ls notebookread",
        _WRITES_FILES: "write edit multiedit notebookedit",
        _FETCHES: "websearch webfetch",
        _NOTES: "todowrite todoread taskcreate taskupdate tasklist taskget askuserquestion enterplanmode exitplanmode",
        _LOOKS: "toolsearch skill bashoutput taskoutput cronlist",
        _ACTS: "agent task workflow sendmessage croncreate enterworktree exitworktree killshell killbash taskstop",
        _DESTROYS: "crondelete teamdelete",
    },
    "codex": {
        _SHELL: "exec_command shell shell_command local_shell container.exec",
        _RUNS_CODE: "exec js_repl",
        _READS_FILES: "read_file list_dir grep_files view_image",
        _WRITES_FILES: "apply_patch",
        _FETCHES: "web_search",
        _NOTES: "update_plan request_user_input",
        _LOOKS: "tool_search list_mcp_resources list_mcp_resource_templates read_mcp_resource wait_agent",
        _ACTS: "write_stdin spawn_agent send_input close_agent",
    },
    "induscode": {
        _SHELL: "bash",
        _RUNS_CODE: "process bg-process",
        _READS_FILES: "read ls grep find",
        _WRITES_FILES: "write edit",
        _FETCHES: "websearch webfetch",
        _NOTES: "todo todo_read todo_set",
        ("bookkeeping", "write"): "memory",
        _ACTS: "task saas-action",
    },
    "pi": {_SHELL: "bash", _READS_FILES: "read ls grep find", _WRITES_FILES: "write edit"},
    "loom": {
        _SHELL: "bash",
        _RUNS_CODE: "python_repl executecode",
        _READS_FILES: "read_file read glob grep",
        _WRITES_FILES: "write_file write edit notebookedit",
        _FETCHES: "web_search websearch webfetch",
        _LOOKS_UP: "search_documents",
        _LOOKS: "calculator",
        _SENDS: "http_request",
        _ACTS: "task",
        _DESTROYS: "teamdelete",
    },
    "gloamy": {
        _SHELL: "shell",
        _READS_FILES: "file_read glob_search content_search pdf_read",
        _WRITES_FILES: "file_write file_edit",
        _RUNS_CODE: "git_operations",
        _FETCHES: "web_search_tool web_fetch browser",
        _NOTES: "memory_recall",
        ("bookkeeping", "write"): "memory_store",
        _LOOKS: "cron_list cron_runs",
        _SENDS: "http_request pushover",
        _ACTS: "cron_add cron_update cron_run delegate mac_automation",
        _DESTROYS: "memory_forget cron_remove",
    },
}

_TABLES = {
    host: {name: traits for traits, names in groups.items() for name in names.split()}
    for host, groups in _NAMES.items()
}

# Tools that a model provider defines, whichever application offers them.
PROVIDER_TOOLS: dict[str, Traits] = {
    "shell": _SHELL,
    "local_shell": _SHELL,
    "bash_code_execution": _SHELL,
    "code_interpreter": _RUNS_CODE,
    "code_execution": _RUNS_CODE,
    "apply_patch": _WRITES_FILES,
    "web_search": _FETCHES,
    "web_fetch": _FETCHES,
    "file_search": _LOOKS_UP,
    "tool_search": _LOOKS,
    "computer": _ACTS,
}


def tools_of(host: str | None) -> dict[str, Traits]:
    """The host's tools by lower-case name. It is empty where the application names the tools."""
    return _TABLES.get(host.lower().replace("_", "-").removesuffix("-agent"), {}) if host else {}
