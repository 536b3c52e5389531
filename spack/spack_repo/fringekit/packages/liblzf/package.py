# SPDX-License-Identifier: BSD-3-Clause
from spack_repo.builtin.packages.liblzf.package import Liblzf as BuiltinLiblzf

from spack.package import *


class Liblzf(BuiltinLiblzf):
    """A small compression library. This is Spack's recipe, made fit for a shared library."""

    # liblzf is only a static archive. A dependency on cflags=-fPIC would refuse every external.
    variant("pic", default=True, description="Build position-independent code")

    def flag_handler(self, name, flags):
        if name == "cflags" and self.spec.satisfies("+pic"):
            flags.append(self.compiler.cc_pic_flag)
        return flags, None, None
