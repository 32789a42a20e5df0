// cyoffload-probe cuda DRIVER NVRTC...
// cyoffload-probe opencl DRIVER
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>

#include "device/cuda/cuda.hpp"
#include "device/descriptor.hpp"
#include "device/opencl/opencl.hpp"

int main(int count, char** words) {
  using namespace cyoffload::device;
  if (count < 3) return 2;
  // A bad driver leaves behind neither a hung process nor a core file.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  fcntl(kReportDescriptor, F_SETFD, FD_CLOEXEC);

  const Report report = std::string_view(words[1]) == "cuda"
                            ? cuda::inspect(words[2], {words + 3, words + count})
                            : opencl::inspect(words[2]);
  // Not `return`: a driver's exit handlers are slow, and one more chance to hang.
  _exit(Descriptor(kReportDescriptor).write(to_line(report) + '\n') ? 0 : 1);
}
