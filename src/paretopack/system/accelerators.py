"""Accelerators, from their vendors' tools or, failing those, from the PCI bus."""

import csv
import re
from collections import Counter
from typing import Any, NamedTuple

Sections = dict[str, list[str]]
_NVIDIA, _AMD, _INTEL, _HABANA = "0x10de", "0x1002", "0x8086", "0x1da3"
_VENDORS = {_NVIDIA: "NVIDIA", _AMD: "AMD", _INTEL: "Intel", _HABANA: "Intel Gaudi"}


class _Device(NamedTuple):
    name: str
    memory: str | None = None
    driver: str | None = None
    interconnect: str | None = None
    host_interconnect: str | None = None


def read_accelerators(sections: Sections) -> tuple[list[dict[str, Any]] | None, str | None]:
    """The `accelerator_info` entries and the `driver`. None where the host does not tell."""
    by_tool = {_NVIDIA: _nvidia(sections), _INTEL: _intel_gpus(sections), _HABANA: _gaudis(sections)}
    devices = [device for found in by_tool.values() for device in found]
    devices += _on_the_bus(sections, skip={vendor for vendor, found in by_tool.items() if found})
    if not devices:
        return ([], "none: no accelerator was found") if sections.get("sysfs") else (None, None)
    entries = [
        {
            "accelerator_model_name": device.name,
            "accelerators_per_node": count,
            "accelerator_memory_capacity": device.memory,
            "accelerator_interconnect": device.interconnect,
            "accelerator_host_interconnect": device.host_interconnect,
        }
        for device, count in Counter(devices).most_common()
    ]
    return entries, "; ".join(sorted({device.driver for device in devices if device.driver})) or None


def _table(lines: list[str], width: int) -> list[list[str | None]]:
    rows = csv.reader(lines, skipinitialspace=True)
    return [[_known(cell) for cell in row] for row in rows if len(row) == width]


def _known(cell: str) -> str | None:
    return None if cell.strip() in ("", "N/A") or cell.strip().startswith("[") else cell.strip()


def _nvidia(sections: Sections) -> list[_Device]:
    links = re.findall(r"\bNV(\d+)\b", "\n".join(sections.get("nvidia-topology", [])))
    nvlink = f"NVLink ({max(map(int, links))} links)" if links else None
    return [
        _Device(name, memory, driver and f"NVIDIA {driver}", nvlink, _host_link(name, generation, width))
        for name, memory, driver, generation, width in _table(sections.get("nvidia", []), 5)
        if name
    ]


def _host_link(name: str, generation: str | None, width: str | None) -> str | None:
    # Grace superchips report a PCIe link too, but it is not the one that their data takes.
    if not generation or not width or re.search(r"\bG[HB]\d", name):
        return None
    return f"PCIe Gen{generation} x{width}"


def _intel_gpus(sections: Sections) -> list[_Device]:
    header, *rows = _table(sections.get("intel-gpu", []), 3) or [[]]
    records = [dict(zip(header, row, strict=True)) for row in rows]
    return [
        _Device(name, record.get("Memory Physical Size"), (v := record.get("Driver Version")) and f"Intel {v}")
        for record in records
        if (name := record.get("Device Name"))
    ]


def _gaudis(sections: Sections) -> list[_Device]:
    return [
        _Device(f"Intel Gaudi {name}", memory, driver and f"habanalabs {driver}")
        for name, memory, driver in _table(sections.get("intel-gaudi", []), 3)
        if name
    ]


def _on_the_bus(sections: Sections, skip: set[str]) -> list[_Device]:
    versions = [f"{name} {lines[0]}" for name in ("amdgpu", "rocm") if (lines := sections.get(name))]
    devices = []
    for line in sections.get("pci", []):
        kind, vendor, device, product, vram_bytes, driver = (line.split("\t") + [""] * 6)[:6]
        integrated = vendor == _INTEL and kind.startswith("0x0300") and driver != "xe"
        if vendor in _VENDORS and vendor not in skip and not integrated:
            name = product.strip() or f"{_VENDORS[vendor]} PCI device {vendor[2:]}:{device[2:]}"
            memory = f"{int(vram_bytes) >> 20} MiB" if vram_bytes.isdecimal() else None
            devices.append(_Device(name, memory, (", ".join(versions) or None) if vendor == _AMD else None))
    return devices
