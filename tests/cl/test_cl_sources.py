"""The kernels avoid what a known driver miscompiles, since the tests do not run on every driver."""

import re
from pathlib import Path

from lanewise_cl import _kernels


def test_no_kernel_keeps_structs_in_a_private_array():
    """Mesa's Rusticl loses all but the last of the structs that a function returns into one."""
    sources = (it for it in Path(_kernels.__file__).parent.rglob("*") if it.suffix in (".cl", ".h"))
    text = "\n".join(source.read_text("utf-8") for source in sources)
    definition = re.compile(r"^typedef (?:struct|union) \{.*?^\} (\w+);", re.M | re.S)
    structs = definition.findall(text)
    assert {"Cursor", "GemmShape"} <= set(structs)
    private_array = rf"^\s*(?:const )?(?:{'|'.join(structs)}) \w+\[.*"
    assert re.findall(private_array, definition.sub("", text), re.M) == []
