from typing import Any

# module.cpp

def build_info() -> dict[str, Any]: ...

# kernels.cpp
