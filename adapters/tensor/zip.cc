#include "adapters/tensor/zip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "base/memory.h"

namespace ge {
namespace {

constexpr std::string_view kMemberSignature = "PK\x03\x04";
constexpr std::string_view kEntrySignature = "PK\x01\x02";
constexpr std::string_view kEndSignature = "PK\x05\x06";
constexpr std::string_view kEnd64Signature = "PK\x06\x06";
constexpr std::string_view kLocatorSignature = "PK\x06\x07";

// The fixed parts of those records.
constexpr uint64_t kMemberSize = 30;
constexpr uint64_t kEntrySize = 46;
constexpr uint64_t kEndSize = 22;
constexpr uint64_t kEnd64Size = 56;
constexpr uint64_t kLocatorSize = 20;

constexpr uint64_t kStored = 0;
constexpr uint64_t kDeflated = 8;
constexpr uint64_t kEncryptedFlag = 1;
constexpr uint64_t kUtf8Flag = 0x800;
constexpr uint64_t kZip64Version = 45;
constexpr uint64_t kZip64Extra = 1;
constexpr uint64_t kSeeZip64 = 0xFFFFFFFF;
constexpr uint64_t kFirstDate = 0x21;  // 1 January 1980.
constexpr uint64_t kMaxDeflateRatio = 1032;

// The fixed part of a record.
class Record {
 public:
  static absl::StatusOr<Record> At(const FileBytes& zip, uint64_t offset,
                                   std::string_view signature, uint64_t size) {
    GE_ASSIGN_OR_RETURN(std::string part, zip.ReadString(offset, size));
    if (!part.starts_with(signature)) {
      return DataLoss("the archive is damaged: no record at byte ", offset);
    }
    return Record(std::move(part));
  }

  uint64_t Field(size_t offset, size_t size) const {
    return LoadLittleEndian(std::string_view(bytes_).substr(offset, size));
  }

 private:
  explicit Record(std::string bytes) : bytes_(std::move(bytes)) {}

  std::string bytes_;
};

// Pairs of a size in bytes and a value.
std::string Fields(std::initializer_list<std::pair<int, uint64_t>> fields) {
  std::string bytes;
  for (const auto& [size, value] : fields)
    AppendLittleEndian(bytes, value, size);
  return bytes;
}

uint64_t Crc(std::string_view bytes, uint64_t before = 0) {
  if (bytes.empty()) return before;
  return crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()),
                 bytes.size());
}

struct Directory {
  uint64_t offset;
  uint64_t size;
};

absl::StatusOr<Directory> FindDirectory(const FileBytes& zip) {
  // Only a comment of at most 64 KiB may follow the end record.
  const size_t size = zip.size();
  const size_t first = size - std::min<size_t>(size, kEndSize + 0xFFFF);
  GE_ASSIGN_OR_RETURN(const std::string tail, zip.Slice(first).ReadString());
  const size_t found = tail.size() < kEndSize
                           ? std::string_view::npos
                           : tail.rfind(kEndSignature, tail.size() - kEndSize);
  if (found == std::string_view::npos) {
    return DataLoss("the archive is cut short: its directory is missing");
  }
  const uint64_t at = first + found;
  if (const auto locator =
          Record::At(zip, at - kLocatorSize, kLocatorSignature, kLocatorSize);
      locator.ok()) {
    GE_ASSIGN_OR_RETURN(
        const Record end,
        Record::At(zip, locator->Field(8, 8), kEnd64Signature, kEnd64Size));
    return Directory{.offset = end.Field(48, 8), .size = end.Field(40, 8)};
  }
  GE_ASSIGN_OR_RETURN(const Record end,
                      Record::At(zip, at, kEndSignature, kEndSize));
  return Directory{.offset = end.Field(16, 4), .size = end.Field(12, 4)};
}

// Numbers that do not fit in 32 bits are among an entry's extra fields.
void ReadZip64Fields(std::string_view extra, ZipMember& member) {
  while (extra.size() >= 4) {
    const uint64_t id = LoadLittleEndian(extra.substr(0, 2));
    std::string_view data =
        extra.substr(4, LoadLittleEndian(extra.substr(2, 2)));
    extra.remove_prefix(4 + data.size());
    if (id != kZip64Extra) continue;
    for (uint64_t* field :
         {&member.size, &member.stored_size, &member.offset}) {
      if (*field != kSeeZip64 || data.size() < 8) continue;
      *field = LoadLittleEndian(data.substr(0, 8));
      data.remove_prefix(8);
    }
  }
}

absl::StatusOr<SharedBytes> Inflate(std::string_view stored, uint64_t size) {
  if (size / kMaxDeflateRatio > stored.size()) {
    return DataLoss("the archive is damaged: ", stored.size(),
                    " bytes cannot decompress to ", size);
  }
  GE_ASSIGN_OR_RETURN(std::shared_ptr<uint8_t> memory, AllocateAligned(size));
  z_stream stream = {};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) {
    return ResourceExhausted("no memory to decompress with");
  }
  const absl::Cleanup end = [&stream] { inflateEnd(&stream); };
  stream.next_in = reinterpret_cast<const Bytef*>(stored.data());
  stream.next_out = memory.get();
  int result = Z_OK;
  while (result == Z_OK) {
    stream.avail_in =
        std::min<uint64_t>(stored.size() - stream.total_in, UINT_MAX);
    stream.avail_out = std::min<uint64_t>(size - stream.total_out, UINT_MAX);
    result = inflate(&stream, Z_NO_FLUSH);
  }
  if (result != Z_STREAM_END || stream.total_out != size) {
    return DataLoss(
        "the archive is damaged: the data does not decompress to "
        "its stated ",
        size, " bytes");
  }
  const std::string_view bytes(reinterpret_cast<char*>(memory.get()), size);
  return SharedBytes{bytes, std::move(memory)};
}

}  // namespace

bool IsZip(std::string_view bytes) {
  return bytes.starts_with(kMemberSignature) ||
         bytes.starts_with(kEndSignature);
}

absl::StatusOr<std::vector<ZipMember>> ListZip(const FileBytes& zip) {
  GE_ASSIGN_OR_RETURN(const Directory directory, FindDirectory(zip));
  GE_RETURN_IF_ERROR(zip.Part(directory.offset, directory.size).status());
  std::vector<ZipMember> members;
  uint64_t unclaimed = zip.size();
  for (uint64_t at = directory.offset;
       at < directory.offset + directory.size;) {
    GE_ASSIGN_OR_RETURN(const Record entry,
                        Record::At(zip, at, kEntrySignature, kEntrySize));
    const uint64_t name_size = entry.Field(28, 2);
    GE_ASSIGN_OR_RETURN(
        const std::string rest,
        zip.ReadString(at + kEntrySize, name_size + entry.Field(30, 2)));
    ZipMember member = {.name = rest.substr(0, name_size),
                        .flags = entry.Field(8, 2),
                        .method = entry.Field(10, 2),
                        .crc = entry.Field(16, 4),
                        .stored_size = entry.Field(20, 4),
                        .size = entry.Field(24, 4),
                        .offset = entry.Field(42, 4)};
    ReadZip64Fields(rest.substr(name_size), member);
    // Members that shared their bytes could decompress to any amount.
    if (member.stored_size > unclaimed) {
      return DataLoss(
          "the archive is damaged: its members claim more than its ",
          zip.size(), " bytes");
    }
    unclaimed -= member.stored_size;
    members.push_back(std::move(member));
    at += kEntrySize + rest.size() + entry.Field(32, 2);
  }
  return members;
}

absl::StatusOr<FileBytes> ReadZipMember(const FileBytes& zip,
                                        const ZipMember& member) {
  if ((member.flags & kEncryptedFlag) != 0) {
    return Unimplemented("encrypted archives are not supported");
  }
  if (member.method != kStored && member.method != kDeflated) {
    return Unimplemented("expected stored or deflated data, got ZIP method ",
                         member.method);
  }
  GE_ASSIGN_OR_RETURN(
      const Record header,
      Record::At(zip, member.offset, kMemberSignature, kMemberSize));
  const uint64_t start =
      member.offset + kMemberSize + header.Field(26, 2) + header.Field(28, 2);
  GE_ASSIGN_OR_RETURN(const FileBytes stored,
                      zip.Part(start, member.stored_size));
  GE_ASSIGN_OR_RETURN(SharedBytes data, stored.Read());
  if (member.method == kDeflated) {
    GE_ASSIGN_OR_RETURN(data, Inflate(data.view, member.size));
  }
  if (Crc(data.view) != member.crc) {
    return DataLoss("the archive is damaged: the checksum does not match");
  }
  return FileBytes::Of(std::move(data));
}

absl::Status ZipWriter::Add(std::string_view name,
                            std::initializer_list<std::string_view> parts) {
  if (name.size() > 0xFFFF || name.find('\0') != std::string_view::npos) {
    return InvalidArgument("an archive cannot hold the name ",
                           Quoted(name.substr(0, 200)));
  }
  uint64_t crc = 0;
  uint64_t size = 0;
  for (const std::string_view part : parts) {
    crc = Crc(part, crc);
    size += part.size();
  }
  // What a member's header and its entry in the directory have in common.
  const std::string common = Fields({{2, kZip64Version},
                                     {2, kUtf8Flag},
                                     {2, kStored},
                                     {2, 0},
                                     {2, kFirstDate},
                                     {4, crc},
                                     {4, kSeeZip64},
                                     {4, kSeeZip64},
                                     {2, name.size()}});
  const std::string entry_extra = Fields(
      {{2, kZip64Extra}, {2, 24}, {8, size}, {8, size}, {8, file_.size()}});
  directory_ += StrCat(kEntrySignature, Fields({{2, kZip64Version}}), common,
                       Fields({{2, entry_extra.size()},
                               {2, 0},
                               {2, 0},
                               {2, 0},
                               {4, 0},
                               {4, kSeeZip64}}),
                       name, entry_extra);
  ++count_;

  const std::string extra =
      Fields({{2, kZip64Extra}, {2, 16}, {8, size}, {8, size}});
  GE_RETURN_IF_ERROR(file_.Write(StrCat(
      kMemberSignature, common, Fields({{2, extra.size()}}), name, extra)));
  for (const std::string_view part : parts)
    GE_RETURN_IF_ERROR(file_.Write(part));
  return absl::OkStatus();
}

absl::Status ZipWriter::Finish() {
  const uint64_t offset = file_.size();
  const uint64_t size = directory_.size();
  // An empty archive is recognised by starting with the plain end record.
  if (count_ > 0) {
    directory_ +=
        StrCat(kEnd64Signature,
               Fields({{8, kEnd64Size - 12},
                       {2, kZip64Version},
                       {2, kZip64Version},
                       {8, 0},
                       {8, count_},
                       {8, count_},
                       {8, size},
                       {8, offset}}),
               kLocatorSignature, Fields({{4, 0}, {8, offset + size}, {4, 1}}));
  }
  const uint64_t count = std::min<uint64_t>(count_, 0xFFFF);
  return file_.Write(StrCat(directory_, kEndSignature,
                            Fields({{4, 0},
                                    {2, count},
                                    {2, count},
                                    {4, std::min(size, kSeeZip64)},
                                    {4, std::min(offset, kSeeZip64)},
                                    {2, 0}})));
}

}  // namespace ge
