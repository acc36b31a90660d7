#ifndef GEARSHIFT_UNITTEST_TEMPORARY_FOLDER_H_
#define GEARSHIFT_UNITTEST_TEMPORARY_FOLDER_H_

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

namespace ge {

// An empty folder that goes away with the object.
class TemporaryFolder {
 public:
  TemporaryFolder() { EXPECT_NE(mkdtemp(path_.data()), nullptr); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  std::string operator/(std::string_view name) const {
    return path_ + "/" + std::string(name);
  }
  int64_t CountFiles() const {
    return std::distance(std::filesystem::directory_iterator(path_), {});
  }

 private:
  std::string path_ = testing::TempDir() + "gearshift-XXXXXX";
};

}  // namespace ge

#endif  // GEARSHIFT_UNITTEST_TEMPORARY_FOLDER_H_
