"""What Linux has under /sys/devices on some machines, written from their published facts."""

from typing import NamedTuple

from lanewise_neon._topology import LinuxTopology

A53, A55, A72, A76 = 0x410FD034, 0x412FD050, 0x410FD083, 0x414FD0B1  # As the MIDR register has them.


class Cluster(NamedTuple):
    cores: range
    capacity: int
    midr: int
    level2: str
    shares_level2: bool = False


RASPBERRY_PI_3 = [Cluster(range(4), 1024, A53, "512K", shares_level2=True)]
RASPBERRY_PI_4 = [Cluster(range(4), 1024, A72, "1024K", shares_level2=True)]
RASPBERRY_PI_5 = [Cluster(range(4), 1024, A76, "512K")]
RK3588 = [
    Cluster(range(4), 414, A55, "128K"),
    Cluster(range(4, 6), 1024, A76, "512K"),
    Cluster(range(6, 8), 1002, A76, "512K"),  # Its two pairs of big cores often differ a little in clock.
]


def files_of(clusters):
    files = {"system/cpu/online": f"0-{clusters[-1].cores[-1]}"}
    for cores, capacity, midr, level2, shares_level2 in clusters:
        for core in cores:
            own = {
                "cpu_capacity": capacity,
                "regs/identification/midr_el1": f"{midr:#018x}",
                "topology/thread_siblings_list": core,
                "cache/index0/level": 1,
                "cache/index1/level": 1,
                "cache/index2/level": 2,
                "cache/index2/size": level2,
                "cache/index2/shared_cpu_list": f"{cores[0]}-{cores[-1]}" if shares_level2 else core,
            }
            files |= {f"system/cpu/cpu{core}/{name}": text for name, text in own.items()}
    return files


def topology_of(files, folder):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    return LinuxTopology(str(folder))
