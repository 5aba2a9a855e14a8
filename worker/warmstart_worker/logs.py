"""Logs go to stderr: readable on a terminal, JSON anywhere else."""

import logging
import os
import sys

import structlog
from structlog.typing import EventDict, FilteringBoundLogger, Processor, WrappedLogger

from warmstart_worker.errors import RefusedError, describe

log: FilteringBoundLogger = structlog.get_logger("warmstart")


def configure_logs(default_level: str = "INFO") -> None:
    level = os.environ.get("WARMSTART_LOG_LEVEL", default_level).upper()
    if level not in logging.getLevelNamesMapping():
        raise RefusedError("WARMSTART_LOG_LEVEL must be debug, info, warning or error")
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _without_exception_text,
    ]
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.make_filtering_bound_logger(level),
    )
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=shared))
    logging.basicConfig(handlers=[handler], level=level, force=True)
    for chatty in ("rq", "rq.worker", "rq.job"):
        logging.getLogger(chatty).setLevel(logging.WARNING)


def _without_exception_text(_logger: WrappedLogger, _method: str, record: EventDict) -> EventDict:
    if info := record.pop("exc_info", None):
        error = info[1] if isinstance(info, tuple) else sys.exception()
        record["error"] = describe(error) if error else None
    return record
