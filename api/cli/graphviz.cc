#include "api/cli/graphviz.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <string>

namespace ge::cli {
namespace {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

absl::Status RunDot(std::string_view format, int input, int output) {
  std::string program = "dot";
  std::string option = StrCat("-T", format);
  const std::array<char*, 3> arguments = {program.data(), option.data()};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, program.c_str(), &actions, nullptr,
                                 arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) {
    return NotFound("drawing ", format,
                    " needs the program \"dot\": install "
                    "Graphviz, or write a .dot file instead");
  }
  errno = error;
  int outcome = 0;
  if (error != 0 || waitpid(child, &outcome, 0) < 0) {
    return ErrnoStatus("cannot run \"dot\"");
  }
  if (WIFEXITED(outcome) && WEXITSTATUS(outcome) == 0) return absl::OkStatus();
  return Internal(
      "Graphviz's \"dot\" failed; a .dot file can still be written");
}

}  // namespace

absl::StatusOr<std::string> RenderDot(std::string_view source,
                                      std::string_view format) {
  // Unlike pipes, nameless files need not be drained while the child runs.
  const File input(std::tmpfile());
  const File output(std::tmpfile());
  if (!input || !output ||
      std::fwrite(source.data(), 1, source.size(), input.get()) !=
          source.size() ||
      std::fseek(input.get(), 0, SEEK_SET) != 0) {
    return ErrnoStatus("cannot write a temporary file");
  }
  GE_RETURN_IF_ERROR(RunDot(format, fileno(input.get()), fileno(output.get())));
  const off_t size = lseek(fileno(output.get()), 0, SEEK_END);
  std::string picture(size > 0 ? size : 0, '\0');
  if (pread(fileno(output.get()), picture.data(), picture.size(), 0) !=
      std::ssize(picture)) {
    return ErrnoStatus("cannot read what \"dot\" wrote");
  }
  return picture;
}

}  // namespace ge::cli
