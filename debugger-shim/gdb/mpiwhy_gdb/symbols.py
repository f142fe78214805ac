"""Looks up symbols, types and source lines in the selected inferior. gdb's language must be C."""

import os
from typing import Callable, NamedTuple, Optional

import gdb


class Member(NamedTuple):
    offset: int
    type: gdb.Type


def address_of(name: str) -> Optional[int]:
    try:
        return int(gdb.parse_and_eval(f"(unsigned long)&'{name}'"))
    except gdb.error:
        return None


def find_type(name: str) -> Optional[gdb.Type]:
    """By a typedef's name or a tag. None unless it is complete."""
    for domain in gdb.SYMBOL_VAR_DOMAIN, gdb.SYMBOL_STRUCT_DOMAIN:
        symbol = gdb.lookup_static_symbol(name, domain) or gdb.lookup_global_symbol(name, domain)
        if symbol and symbol.type is not None and symbol.addr_class == gdb.SYMBOL_LOC_TYPEDEF:
            found = symbol.type.strip_typedefs()
            if found.sizeof > 0:
                return found
    return None


def direct_member(outer: gdb.Type, name: str) -> Optional[Member]:
    """Searches inside anonymous members, and inside an array's first element."""
    outer = outer.strip_typedefs()
    if outer.code == gdb.TYPE_CODE_ARRAY:
        return direct_member(outer.target(), name)
    for field in outer.fields() if outer.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION) else ():
        if field.name == name:
            return Member(field.bitpos // 8, field.type)
        inner = None if field.name else direct_member(field.type, name)
        if inner:
            return Member(field.bitpos // 8 + inner.offset, inner.type)
    return None


def find_member(outer: gdb.Type, path: str) -> Optional[Member]:
    """`path` is like "dev.match.tag"."""
    member = Member(0, outer)
    for name in path.split("."):
        inner = direct_member(member.type, name)
        if not inner:
            return None
        member = Member(member.offset + inner.offset, inner.type)
    return member


def decode_name(fetch: Callable[[], str]) -> str:
    """gdb gives a name that is not UTF-8 only inside the exception."""
    try:
        return fetch()
    except UnicodeDecodeError as error:
        return error.object.decode(errors="backslashreplace")


def call_site(return_address: int) -> Optional[str]:
    line = gdb.find_pc_line(return_address - 1)
    if not line.symtab:
        return None
    block = gdb.block_for_pc(return_address - 1)
    while block is not None and not block.function:
        block = block.superblock
    location = f"{os.path.basename(decode_name(lambda: line.symtab.filename))}:{line.line}"
    if block is None or not block.function:
        return location
    function = block.function
    return f"{location} in {decode_name(lambda: function.print_name)}"
