"""An MPI that the build has not seen. Yonder's library and the tests' programs are made on demand."""

import functools
import os
import re
import shutil
from pathlib import Path

import pytest

from jobs import HERE, Mpi
from sandbox import SOURCE

BUILD_PATIENCE = 300
FORTRAN = os.environ.get("FC", "gfortran")
COMPILERS = {"MPICH_CC": "cc", "OMPI_CC": "cc", "MPICH_FC": FORTRAN, "OMPI_FC": FORTRAN}


def sources_of(name):
    for path in HERE.glob("*/CMakeLists.txt"):
        if found := re.search(rf"add_mpi_program\({name}\s([^)]*)\)", path.read_text()):
            return [path.parent / each for each in found[1].split()]
    raise LookupError(name)


class OtherMpi(Mpi):
    """`kept` is a folder that outlives the test."""

    def __init__(self, mpicc, box, kept):
        super().__init__("openmpi" if mpicc.with_name("ompi_info").exists() else "mpich", box, mpicc)
        self.mpiexec = mpicc.with_name("mpiexec")
        self.programs = kept / mpicc.name
        self.programs.mkdir(exist_ok=True)
        self.cache = box.env["XDG_CACHE_HOME"] = kept / "cache"
        box.env |= COMPILERS

    @functools.cached_property
    def libraries(self):
        process = self.box.start(self.yonder, "mpi", "--prepare", "--mpicc", self.mpicc)
        return Path(process.succeeds(BUILD_PATIENCE).out.strip())

    def program(self, name):
        path = self.programs / name
        if not path.exists():
            command = self._fortran(name) if name.startswith("fortran_") else self._c(name)
            run_path = f"-Wl,-rpath,{self.mpicc.parents[1]}/lib"
            compiler = self.box.start(*command, run_path, "-o", path).wait(BUILD_PATIENCE)
            if "different version of GNU Fortran" in compiler.err:
                pytest.skip("needs FC set to the gfortran that has made the MPI's modules")
            compiler.succeeds()
        return path

    def _fortran(self, name):
        if not shutil.which(FORTRAN) or self.mpicc.name.endswith("_abi"):
            pytest.skip("needs gfortran, and an MPI with Fortran bindings")
        macros = [f"-D{word.upper()}" for word in (name.removeprefix("fortran_"), self.family)]
        return [self.mpicc.with_name("mpifort"), *macros, HERE / "fortran/bindings.F90"]

    def _c(self, name):
        if name.startswith("bench_"):
            pytest.skip("libyonder-bench is not built on demand")
        sources = [*sources_of(name), HERE / "harness/checks.c"]
        if not any("int main(" in source.read_text() for source in sources):
            sources.append(HERE / "harness/main.c")
        flags = ["-w", "-D_GNU_SOURCE", "-pthread", "-rdynamic", f"-I{HERE}/harness", f"-I{SOURCE}/include"]
        if self.mpicc.name.endswith("_abi"):
            flags.append("-DMPI_Fint=int")
            for kind in ("MPI_Comm", "MPI_Request"):
                flags += [f"-D{kind}_c2f={kind}_toint", f"-D{kind}_f2c={kind}_fromint"]
        if name.endswith("_linked"):
            flags += [f"-L{self.libraries}", f"-Wl,-rpath,{self.libraries}", "-lcasper"]
        return [self.mpicc, *sources, *flags]
