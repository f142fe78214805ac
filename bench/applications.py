"""Real programs as workloads. Each function writes the input, and returns the command."""

from pathlib import Path


def write_lines(path: Path, *values: object) -> None:
    path.write_text("".join(f"{value}\n" for value in values))


def lammps(directory: Path, cells: int, steps: int) -> list[str]:
    """A Lennard-Jones fluid of 4 * cells ** 3 atoms."""
    write_lines(directory / "in.argon", "lattice fcc 0.85", f"region box block 0 {cells} 0 {cells} 0 {cells}",
                "create_box 1 box", "create_atoms 1 box", "mass 1 1", "velocity all create 2 1234",
                "pair_style lj/cut 2.5", "pair_coeff * * 1 1", "fix move all nve", "thermo 100", f"run {steps}")
    return ["lmp", "-in", "in.argon", "-log", "none"]


def hpcc(directory: Path, order: int, ranks: int) -> list[str]:
    """It adds its results to hpccoutf.txt."""
    write_lines(directory / "hpccinf.txt", "title", "title", "HPL.out", 8, 1, order, 1, 32, 0, 1, 1, ranks, 16.0,
                1, 2, 1, 4, 1, 2, 1, 1, 1, 1, 1, 1, 2, 64, 0, 0, 1, 8, "separator", 0, 0, 0, 0)
    (directory / "hpccoutf.txt").unlink(missing_ok=True)
    return ["hpcc"]
