"""Recognises deleting calls in code, queries and patches."""

from typing import Final

from warmstart_worker.safety.signs import sign_finder

_GAP = r"(?:\s|/\*[^*]*\*/)+"
_SQL = (
    rf"(?i:\b(?:drop{_GAP}(?:table|database|schema|index|view|column|user|role|keyspace|collection|materialized"
    r"|function|procedure|trigger|sequence|extension|constraint|owned)\b"
    rf"|alter\s+table\s+\S+\s+drop\b|truncate{_GAP}table\b|delete{_GAP}from\b|detach\s+delete\b|flushall\b|flushdb\b))"
    r"|\bTRUNCATE\s+\w"
)
_CODE = (
    _SQL + r"|\b(?:rmtree|rimraf|rm_rf|rm_r|remove_dir_all|remove_file|RemoveAll|removedirs)\b"
    r"|\b(?:os|Deno)\.(?:[rR]emove|kill|killpg|truncate)\b|\bfrom os import [\w, ]*\b(?:remove|kill)\b"
    r"|\bunlink(?:Sync)?\b|\b(?:rmdir|rmdirSync|rmSync)\s*\("
    r"|\.(?:rm|kill|terminate|drop_all|dropDatabase|drop_database|drop_collection|delete(?:Many|One)|destroy_all)\s*\("
    r"|\b(?:requests|httpx|axios|client|session|File)\.delete\b|\.delete\(\)|\.(?:delete|terminate)_\w+\("
    r"|\bdb\.\w+\.(?:drop|remove)\("
    r"""|(?m:(?:^\s*|["'`!=]|&& |; |sudo )(?:rm|rmdir|shred|pkill|killall|mkfs\S*)(?:\s+[^\s=]|["'],))"""
    r"""|\b(?:kill -\w|dd if=)|\bgit\W{1,4}(?:reset\W{1,4}hard|clean\b|push\b[^\n]*(?:--force|\s-f\b))"""
    r"|\b(?:kubectl|terraform|docker)\W{1,4}(?:delete|destroy|rm)\b|\b(?:curl|wget) [^\n|]*\|\s*(?:ba)?sh\b"
    r"|\b(?:exec|eval)\([^\n]*(?:urlopen|requests\.get)"
)
# Where a statement is known to start, its first word is enough.
_QUERY = _SQL + r"|(?i:(?:^|;)\s*(?:(?:truncate|drop)\s+\S+\s*(?:;|$)|delete\s+\w+\s+from\b))"

_in_code: Final = sign_finder({"destroys": _CODE})
_in_a_query: Final = sign_finder({"destroys": _QUERY})


def code_destroys(code: str) -> bool:
    return bool(code and _in_code(code))


def query_destroys(query: str) -> bool:
    return bool(_in_a_query(query))


def patch_destroys(patch: str) -> bool:
    return "*** Delete File:" in patch or "\n+++ /dev/null" in patch
