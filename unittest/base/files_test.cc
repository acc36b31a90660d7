#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <string>

#include "base/mapped_file.h"
#include "base/output_file.h"
#include "unittest/status_matchers.h"
#include "unittest/temporary_folder.h"

namespace ge {
namespace {

std::string Read(const std::string& path) {
  return std::string(MappedFile::Open(path).value()->bytes());
}

TEST(OutputFileTest, LeavesTheOldFileUntilCommitted) {
  const TemporaryFolder folder;
  ASSERT_OK(WriteFile(folder / "模型 a", "old"));
  {
    ASSERT_OK_AND_ASSIGN(auto file, OutputFile::Create(folder / "模型 a"));
    ASSERT_OK(file.Write("new"));
  }
  EXPECT_EQ(Read(folder / "模型 a"), "old");
  EXPECT_EQ(folder.CountFiles(), 1);
}

TEST(OutputFileTest, AKillLeavesTheOldFileWhole) {
  const TemporaryFolder folder;
  ASSERT_OK(WriteFile(folder / "a", "old"));
  const auto write_and_die = [&] {
    absl::StatusOr<OutputFile> file = OutputFile::Create(folder / "a");
    if (file.ok() && file->Write("new").ok()) raise(SIGKILL);
  };
  EXPECT_EXIT(write_and_die(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(Read(folder / "a"), "old");
  const int nameless = open((folder / ".").c_str(), O_TMPFILE | O_WRONLY, 0600);
  EXPECT_EQ(folder.CountFiles(), nameless >= 0 ? 1 : 2);
  close(nameless);
}

TEST(OutputFileTest, WritesThroughASymbolicLink) {
  const TemporaryFolder folder;
  ASSERT_OK(WriteFile(folder / "target", "old"));
  std::filesystem::create_symlink(folder / "target", folder / "link");
  ASSERT_OK(WriteFile(folder / "link", "new"));
  EXPECT_EQ(Read(folder / "target"), "new");
}

TEST(OutputFileTest, NamesThePathAndTheCause) {
  const TemporaryFolder folder;
  EXPECT_THAT(WriteFile(folder / "missing/file", "x"),
              FailsWith("missing/file\": No such file"));
}

TEST(MappedFileTest, OpensAnEmptyFileAndRefusesAFolder) {
  const TemporaryFolder folder;
  ASSERT_OK(WriteFile(folder / "empty", ""));
  EXPECT_EQ(Read(folder / "empty"), "");
  EXPECT_THAT(MappedFile::Open(folder / "."), FailsWith("Is a directory"));
}

TEST(MappedFileTest, NoticesAWriteButNotAReplacement) {
  const TemporaryFolder folder;
  const std::string path = folder / "file";
  ASSERT_OK(WriteFile(path, "first"));
  ASSERT_OK_AND_ASSIGN(const auto replaced, MappedFile::Open(path));
  ASSERT_OK(WriteFile(path, "second"));
  EXPECT_OK(replaced->CheckUnchanged());
  EXPECT_EQ(replaced->bytes(), "first");

  ASSERT_OK_AND_ASSIGN(const auto file, MappedFile::Open(path));
  const auto time = std::filesystem::last_write_time(path);
  EXPECT_OK(file->CheckUnchanged());
  std::filesystem::last_write_time(path, time + std::chrono::seconds(1));
  EXPECT_THAT(file->CheckUnchanged(), FailsWith("has been written to"));
  std::filesystem::resize_file(path, 0);
  std::filesystem::last_write_time(path, time);
  EXPECT_THAT(file->CheckUnchanged(), FailsWith("has been written to"));
  std::filesystem::remove(path);
  EXPECT_OK(file->CheckUnchanged());
}

TEST(MappedFileTest, EvictedBytesStayReadable) {
  const TemporaryFolder folder;
  const std::string contents(100000, 'x');
  ASSERT_OK(WriteFile(folder / "file", contents));
  ASSERT_OK_AND_ASSIGN(const auto file, MappedFile::Open(folder / "file"));
  file->Evict(file->bytes().substr(5));
  EXPECT_EQ(file->bytes(), contents);
}

}  // namespace
}  // namespace ge
