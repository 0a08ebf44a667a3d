"""Listing a store's folders side by side, and only those that a window of time needs."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import datetime, timedelta
from itertools import islice, takewhile

from crowdseg_dist.archive.clocks import Clock
from crowdseg_dist.archive.file_kinds import is_hidden
from crowdseg_dist.archive.layouts import Layout
from crowdseg_dist.archive.templates import compile_names, shown_time
from crowdseg_dist.moments import Window
from crowdseg_dist.storage import Entry, Store

Children = Iterator[Entry | str]

_PAGE = 1000
_REQUESTS_AT_ONCE = 8
_CLOCK_CHANGE = timedelta(hours=1)
_ANY_OFFSET = timedelta(hours=14)
_SORTABLE = ("%Y", "%m", "%d", "%H")
_PERIODS = (  # the fields that narrow a folder down, and the longest time that it then holds
    ({"Y", "y"}, timedelta(days=366)),
    ({"m", "b", "j"}, timedelta(days=31)),
    ({"d", "j"}, timedelta(days=1)),
    ({"H"}, timedelta(hours=1)),
)


def walk(store: Store, expand: Callable[[str], Children]) -> Iterator[Entry]:
    """The objects that `expand` gives for the root, and in turn for each folder that it gives."""
    threads = 1 if store.is_local else _REQUESTS_AT_ONCE
    waiting = [expand("")]
    running: dict[Future[list[Entry | str]], Children] = {}
    with ThreadPoolExecutor(threads) as pool:
        while waiting or running:
            while waiting and len(running) < threads:
                children = waiting.pop()
                running[pool.submit(_page, children)] = children
            for done in wait(running, return_when=FIRST_COMPLETED).done:
                children, page = running.pop(done), done.result()
                if len(page) == _PAGE:
                    waiting.append(children)
                for child in page:
                    if not isinstance(child, str):
                        yield child
                    elif not is_hidden(child):  # snapshots and waste bins: huge, or unreadable
                        waiting.append(expand(child))


def everything_under(store: Store, folder: str) -> Children:
    """S3 gives a whole tree in the fewest requests; a disk is read a folder at a time anyway."""
    return store.children(folder) if store.is_local else store.list(folder)


def _page(children: Children) -> list[Entry | str]:
    return list(islice(children, _PAGE))


class Narrowing:
    """Lists the folders and names of a layout that can hold videos named within a window."""

    def __init__(
        self, store: Store, layout: Layout, window: Window, clocks: Iterable[Clock]
    ) -> None:
        self._store = store
        self._names = layout.names
        self._bounded = window.is_bounded
        self._folders = [compile_names(layout.names[:depth]) for depth in range(len(layout.names))]
        slack = _CLOCK_CHANGE if layout.is_local else _ANY_OFFSET * layout.has_offsets
        clocks = set(clocks)
        self._first, self._last = datetime.min, datetime.max  # as the names show them
        if window.since_us is not None:
            self._first = min(clock.shown_at(window.since_us) for clock in clocks) - slack
        if window.until_us is not None:
            self._last = max(clock.shown_at(window.until_us) for clock in clocks) + slack

    def expand(self, folder: str) -> Children:
        depth = folder.count("/")
        if not self._bounded:
            return everything_under(self._store, folder) if folder else self._store.children()
        if depth >= len(self._names) or not (match := self._folders[depth].fullmatch(folder[:-1])):
            return everything_under(self._store, folder)  # to be shown as unmatched
        if period := _period(match.groupdict()):
            if period[1] <= self._first or self._last <= period[0]:
                return iter(())
            if self._first <= period[0] and period[1] <= self._last:
                return everything_under(self._store, folder)
        if depth < len(self._names) - 1:
            return self._store.children(folder)
        first, last = (_sortable_start(self._names[-1], time) for time in (self._first, self._last))
        shared = os.path.commonprefix([first, last])  # noqa: RUF071
        return self._store.children(folder + shared, after=folder + first if first else "")


def _period(fields: dict[str, str]) -> tuple[datetime, datetime] | None:
    """The time that a folder holds, if its path tells."""
    known = list(takewhile(lambda period: period[0] & fields.keys(), _PERIODS))
    if not known:
        return None
    try:
        start = shown_time(
            {name: fields[name] for names, _ in known for name in names & fields.keys()}
        )
    except ValueError:
        return None
    return start, start + known[-1][1]


def _sortable_start(tokens: list[str], time: datetime) -> str:
    """The start of a name at that time, as far as names sort by their time."""
    values = dict(zip(_SORTABLE, time.isoformat("-", "hours").split("-"), strict=True))
    start = ""
    for token in tokens:
        if token == next(iter(values), None):
            start += values.pop(token)
        elif token[0] in "%{*" or not values or token is tokens[-1]:
            break
        else:
            start += token
    return start
