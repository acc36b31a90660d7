#ifndef GEARSHIFT_ADAPTERS_TENSOR_ZIP_H_
#define GEARSHIFT_ADAPTERS_TENSOR_ZIP_H_

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/tensor/tensor_bytes.h"
#include "base/output_file.h"
#include "base/status.h"

// As much of ZIP as .npz needs: stored and deflated members, and ZIP64.
namespace ge {

struct ZipMember {
  std::string name;
  uint64_t flags = 0;
  uint64_t method = 0;
  uint64_t crc = 0;
  uint64_t stored_size = 0;
  uint64_t size = 0;
  uint64_t offset = 0;  // Of its own header.
};

bool IsZip(std::string_view bytes);
absl::StatusOr<std::vector<ZipMember>> ListZip(const FileBytes& zip);
// Checks the checksum. Never gives, or allocates, more than the stored bytes
// can decompress to.
absl::StatusOr<FileBytes> ReadZipMember(const FileBytes& zip,
                                        const ZipMember& member);

// Stores members without compression or dates.
class ZipWriter {
 public:
  explicit ZipWriter(OutputFile& file) : file_(file) {}

  // The member is the concatenation of `parts`.
  absl::Status Add(std::string_view name,
                   std::initializer_list<std::string_view> parts);
  absl::Status Finish();

 private:
  OutputFile& file_;
  std::string directory_;
  uint64_t count_ = 0;
};

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_TENSOR_ZIP_H_
