# Only the headers: drivers are loaded at run time.
meson.get_compiler('cpp').has_header('CL/cl_icd.h', required: true)

runtime_sources += files(
  'child.cpp',
  'cuda/describe.cpp',
  'cuda/device.cpp',
  'cuda/driver.cpp',
  'cuda/inspect.cpp',
  'cuda/nvrtc.cpp',
  'cuda/program.cpp',
  'cuda/queue.cpp',
  'cuda/session.cpp',
  'files.cpp',
  'kernel_cache.cpp',
  'opencl/build.cpp',
  'opencl/describe.cpp',
  'opencl/device.cpp',
  'opencl/driver.cpp',
  'opencl/inspect.cpp',
  'opencl/program.cpp',
  'opencl/queue.cpp',
  'opencl/session.cpp',
  'probe.cpp',
  'process.cpp',
  'registry.cpp',
  'signature.cpp',
)

# Whatever links the runtime builds this as `cyoffload-probe` in its own folder.
probe_source = files('probe_main.cpp')
