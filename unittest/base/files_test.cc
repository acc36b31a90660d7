#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "base/file_bytes.h"
#include "base/output_file.h"
#include "unittest/status_matchers.h"
#include "unittest/temporary_folder.h"

namespace ge {
namespace {

std::string Read(const std::string& path) {
  return FileBytes::Open(path)->ReadString().value();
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

TEST(OutputFileTest, WritesThroughADanglingLinkAndRefusesALoop) {
  const TemporaryFolder folder;
  std::filesystem::create_symlink("second", folder / "first");
  std::filesystem::create_symlink("target", folder / "second");
  ASSERT_OK(WriteFile(folder / "first", "new"));
  EXPECT_EQ(Read(folder / "target"), "new");
  EXPECT_TRUE(std::filesystem::is_symlink(folder / "first"));

  std::filesystem::create_symlink("loop", folder / "loop");
  EXPECT_THAT(WriteFile(folder / "loop", "x"), FailsWith("symbolic links"));
}

TEST(OutputFileTest, WritesToADescriptorWhereItStands) {
  const TemporaryFolder folder;
  for (const int append : {0, O_APPEND}) {
    const int log = open((folder / "log").c_str(),
                         O_WRONLY | O_CREAT | O_TRUNC | append, 0600);
    ASSERT_EQ(write(log, "1", 1), 1);
    ASSERT_OK(WriteFile(StrCat("/dev/fd/", log), "2"));
    ASSERT_EQ(write(log, "3", 1), 1);
    close(log);
    EXPECT_EQ(Read(folder / "log"), "123");
  }
}

TEST(OutputFileTest, RefusesAReadOnlyFile) {
  const TemporaryFolder folder;
  ASSERT_OK(WriteFile(folder / "a", "old"));
  ASSERT_EQ(chmod((folder / "a").c_str(), 0444), 0);
  EXPECT_THAT(WriteFile(folder / "a", "new"), FailsWith("read-only"));
  EXPECT_EQ(Read(folder / "a"), "old");
}

TEST(OutputFileTest, LeavesOtherHardLinksTheOldContents) {
  const TemporaryFolder folder;
  ASSERT_OK(WriteFile(folder / "a", "old"));
  std::filesystem::create_hard_link(folder / "a", folder / "backup");
  ASSERT_OK(WriteFile(folder / "a", "new"));
  EXPECT_EQ(Read(folder / "backup"), "old");
}

TEST(OutputFileTest, LeavesAFileToItsOwner) {
  constexpr uid_t kOwner = 1234;
  constexpr uid_t kOther = 1235;
  const TemporaryFolder folder;
  const std::string path = folder / "a";
  ASSERT_OK(WriteFile(path, "old"));
  if (chown(path.c_str(), kOwner, kOwner) != 0) GTEST_SKIP() << "needs root";
  const auto expect_file = [&](std::string_view contents, mode_t mode) {
    struct stat info = {};
    ASSERT_EQ(stat(path.c_str(), &info), 0);
    EXPECT_EQ(info.st_uid, kOwner);
    EXPECT_EQ(info.st_gid, kOwner);
    EXPECT_EQ(info.st_mode & 0777, mode);
    EXPECT_EQ(Read(path), contents);
    EXPECT_EQ(folder.CountFiles(), 1);
  };
  const auto write_as_other = [&] {
    _exit(setuid(kOther) == 0 && WriteFile(path, "other").ok() ? 0 : 1);
  };
  chmod((folder / ".").c_str(), 0777);
  chmod(path.c_str(), 0644);
  ASSERT_OK(WriteFile(path, "by root"));
  expect_file("by root", 0644);
  EXPECT_EXIT(write_as_other(), testing::ExitedWithCode(1), "");
  expect_file("by root", 0644);
  chmod(path.c_str(), 0666);
  EXPECT_EXIT(write_as_other(), testing::ExitedWithCode(0), "");
  expect_file("other", 0666);
}

TEST(FileBytesTest, OpensAnEmptyFileAndRefusesAFolder) {
  const TemporaryFolder folder;
  ASSERT_OK(WriteFile(folder / "empty", ""));
  EXPECT_EQ(Read(folder / "empty"), "");
  EXPECT_THAT(FileBytes::Open(folder / "."), FailsWith("Is a directory"));
}

// Small files are kept in memory, and large ones by a descriptor.
class ChangedFileTest : public testing::TestWithParam<size_t> {
 protected:
  void SetUp() override {
    ASSERT_OK(WriteFile(path_, contents_));
    ASSERT_OK_AND_ASSIGN(file_, FileBytes::Open(path_));
  }

  TemporaryFolder folder_;
  std::string path_ = folder_ / "file";
  std::string contents_ = std::string(GetParam(), 'x');
  FileBytes file_;
};
INSTANTIATE_TEST_SUITE_P(Sizes, ChangedFileTest, testing::Values(5, 1 << 20));

TEST_P(ChangedFileTest, OutlivesItsNameAndPermissions) {
  chmod(path_.c_str(), 0600);
  EXPECT_TRUE(file_.ReadString().value_or("") == contents_);
  for (const char* next : {"second", "third"}) {
    ASSERT_OK(WriteFile(path_, next));
    EXPECT_TRUE(file_.ReadString().value_or("") == contents_);
  }
  std::filesystem::remove(path_);
  EXPECT_TRUE(file_.ReadString().value_or("") == contents_);
}

TEST_P(ChangedFileTest, DoesNotCallNewAttributesAWrite) {
  ASSERT_EQ(chown(path_.c_str(), getuid(), getgid()), 0);
  if (GetParam() < 100) {
    EXPECT_EQ(file_.ReadString().value_or(""), contents_);
  } else {
    EXPECT_THAT(file_.ReadString(), FailsWith("given new attributes"));
  }
}

TEST_P(ChangedFileTest, NoticesACut) {
  std::filesystem::resize_file(path_, 1);
  EXPECT_THAT(file_.ReadString(), FailsWith("has been written to"));
}

TEST_P(ChangedFileTest, GivesNoOtherBytesAfterAWriteThatKeepsSizeAndTime) {
  const auto time = std::filesystem::last_write_time(path_);
  std::fstream(path_) << 'y';
  std::filesystem::last_write_time(path_, time);
  EXPECT_TRUE(file_.ReadString().value_or(contents_) == contents_);
}

TEST(FileBytesTest, ManyFilesLeaveDescriptorsFree) {
  const TemporaryFolder folder;
  const std::string contents(100000, 'x');
  ASSERT_OK(WriteFile(folder / "weights", contents));
  ASSERT_OK(WriteFile(folder / "model", contents));
  rlimit usual = {};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit few = {64, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &few);
  std::vector<absl::StatusOr<FileBytes>> files(200);
  for (auto& file : files) file = FileBytes::OpenWeights(folder / "weights");
  const absl::StatusOr<FileBytes> model = FileBytes::Open(folder / "model");
  setrlimit(RLIMIT_NOFILE, &usual);

  for (const auto& file : files) {
    ASSERT_OK(file.status());
    EXPECT_TRUE(file->ReadString().value_or("") == contents);
  }
  ASSERT_OK(WriteFile(folder / "model", "new"));
  ASSERT_OK(WriteFile(folder / "weights", std::string(contents.size(), 'y')));
  EXPECT_TRUE(model->ReadString().value_or("") == contents);
  EXPECT_THAT(files.back()->ReadString(), FailsWith("removed or replaced"));
}

TEST(FileBytesTest, MappedBytesStayReadableOnceReleased) {
  const TemporaryFolder folder;
  const std::string contents(100000, 'x');
  ASSERT_OK(WriteFile(folder / "file", contents));
  ASSERT_OK_AND_ASSIGN(const FileBytes file, FileBytes::Map(folder / "file"));
  EXPECT_EQ(file.Slice(5).Read()->view.data(), file.shared_data() + 5);
  EXPECT_TRUE(file.Read()->view == contents);
}

}  // namespace
}  // namespace ge
