#ifndef GEARSHIFT_BASE_SYSTEM_FILE_H_
#define GEARSHIFT_BASE_SYSTEM_FILE_H_

#include <fstream>
#include <locale>
#include <string>

namespace ge {

// Opens a file of /proc or /sys. Its numbers are read alike in every locale.
inline std::ifstream OpenSystemFile(const std::string& path) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  return file;
}

}  // namespace ge

#endif  // GEARSHIFT_BASE_SYSTEM_FILE_H_
