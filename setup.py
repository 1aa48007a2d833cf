"""Builds the native kernel. If that fails, the install goes on and jaxbn uses the xla back end."""

from importlib.util import find_spec
from pathlib import Path

from setuptools import Extension, setup

jaxlib = find_spec("jaxlib")
headers = [str(Path(jaxlib.origin).parent / "include")] if jaxlib and jaxlib.origin else []

kernel = Extension(
    "jaxbn._kernel",
    sources=sorted(path.as_posix() for path in Path("kernels").glob("*.cc")),
    depends=sorted(path.as_posix() for path in Path("kernels").glob("*.h")),
    include_dirs=headers,
    language="c++",
    extra_compile_args=["-std=c++17", "-O3", "-g0", "-fvisibility=hidden", "-w", "-Wno-psabi"],
    optional=True,
    py_limited_api=True,
)

# The kernel is loaded with ctypes and uses nothing of Python's, so one wheel serves every version.
setup(ext_modules=[kernel], options={"bdist_wheel": {"py_limited_api": "cp311"}})
