// Frames the File message by hand, because protobuf would copy the weights, and
// stops at 2 GiB.
#include "ir/ge_file.h"

#include <string>
#include <string_view>
#include <utility>

#include "base/checked_math.h"
#include "base/memory.h"
#include "base/output_file.h"
#include "graph/stored_constant.h"
#include "ir/ge_file/model_message.h"
#include "ir/restore.h"
#include "ir/verifier.h"

namespace ge::ir {
namespace {

// A field's number and wire type.
enum class Tag : char {
  kVersion = 2 << 3 | 5,
  kModelChecksum = 3 << 3 | 1,
  kModel = 4 << 3 | 2,
  kPadding = 5 << 3 | 2,
  kData = 6 << 3 | 2,
};

// Field 1 with its tag and length.
constexpr std::string_view kMagicField = "\x0A\x09GEARSHIFT";

template <typename T>
std::string FixedField(Tag tag, T value) {
  std::string field(1, static_cast<char>(tag));
  return field.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

// What comes before `length` bytes.
std::string FieldStart(Tag tag, uint64_t length) {
  std::string start(1, static_cast<char>(tag));
  for (; length >= 0x80; length >>= 7)
    start += static_cast<char>(length | 0x80);
  return start + static_cast<char>(length);
}

// All of the file up to the first weight.
std::string FileStart(const EncodedModel& model) {
  const std::string fields =
      StrCat(kMagicField, FixedField<uint32_t>(Tag::kVersion, kGeFileVersion),
             FixedField(Tag::kModelChecksum, Checksum(model.message)),
             FieldStart(Tag::kModel, model.message.size()), model.message);
  const std::string data_start = FieldStart(Tag::kData, model.data_size);
  const int64_t unpadded = std::ssize(fields) +
                           std::ssize(FieldStart(Tag::kPadding, 0)) +
                           std::ssize(data_start);
  const std::string padding(RoundUp(unpadded, kAlignment) - unpadded, '\0');
  return StrCat(fields, FieldStart(Tag::kPadding, padding.size()), padding,
                data_start);
}

// Reads the fields after the magic one, in their fixed order.
class FieldReader {
 public:
  explicit FieldReader(FileBytes file) : file_(std::move(file)) {}

  template <typename T>
  absl::StatusOr<T> Fixed(Tag tag) {
    GE_RETURN_IF_ERROR(Expect(tag));
    return TakeNumber<T>();
  }

  absl::StatusOr<FileBytes> Bytes(Tag tag) {
    GE_RETURN_IF_ERROR(Expect(tag));
    uint64_t length = 0;
    for (int shift = 0; shift < 63; shift += 7) {
      GE_ASSIGN_OR_RETURN(const auto byte, TakeNumber<uint8_t>());
      length |= static_cast<uint64_t>(byte & 0x7F) << shift;
      if ((byte & 0x80) == 0) return Take(length);
    }
    return Damaged("a length");
  }

  absl::Status ExpectEnd() const {
    return position_ == file_.size() ? absl::OkStatus() : Damaged("its end");
  }

 private:
  absl::Status Expect(Tag tag) {
    GE_ASSIGN_OR_RETURN(const Tag found, TakeNumber<Tag>());
    if (found == tag) return absl::OkStatus();
    --position_;
    return Damaged(StrCat("field ", static_cast<int>(tag) >> 3));
  }

  template <typename T>
  absl::StatusOr<T> TakeNumber() {
    GE_ASSIGN_OR_RETURN(const FileBytes bytes, Take(sizeof(T)));
    T value = {};
    GE_RETURN_IF_ERROR(bytes.ReadInto(&value));
    return value;
  }

  absl::StatusOr<FileBytes> Take(uint64_t length) {
    if (length > file_.size() - position_) {
      return DataLoss("the .ge file is cut short: expected at least ",
                      position_ + length, " bytes, got ", file_.size());
    }
    position_ += length;
    return file_.Slice(position_ - length, length);
  }

  absl::Status Damaged(std::string_view expected) const {
    return DataLoss("the .ge file is damaged: expected ", expected,
                    " at offset ", position_);
  }

  FileBytes file_;
  size_t position_ = kMagicField.size();
};

absl::Status Save(const Graph& graph, const Compilation* compilation,
                  const std::string& path) {
  GE_RETURN_IF_ERROR(Verify(graph));
  GE_ASSIGN_OR_RETURN(const EncodedModel model,
                      EncodeModel(graph, compilation));
  GE_ASSIGN_OR_RETURN(OutputFile file, OutputFile::Create(path));
  GE_RETURN_IF_ERROR(file.Write(FileStart(model)));
  const int64_t data_start = file.size();
  for (const EncodedModel::Piece& piece : model.pieces) {
    const std::string gap(data_start + piece.offset - file.size(), '\0');
    GE_RETURN_IF_ERROR(file.Write(gap));
    // Reading it again keeps only one weight in memory at a time.
    GE_ASSIGN_OR_RETURN(const Buffer data, PeekAt(piece.weight));
    GE_RETURN_IF_ERROR(
        file.Write({reinterpret_cast<const char*>(data.data()), data.size()}));
  }
  return file.Commit();
}

}  // namespace

bool LooksLikeGeFile(std::string_view bytes) {
  return bytes.starts_with(kMagicField);
}

absl::StatusOr<Graph> LoadGeFile(const FileBytes& file) {
  GE_ASSIGN_OR_RETURN(const std::string start,
                      file.Slice(0, kMagicField.size()).ReadString());
  if (!LooksLikeGeFile(start)) {
    return InvalidArgument("not a .ge file: expected it to start with ",
                           Quoted(kMagicField));
  }
  FieldReader fields(file);
  GE_ASSIGN_OR_RETURN(const auto version,
                      fields.Fixed<uint32_t>(Tag::kVersion));
  GE_RETURN_IF_ERROR(CheckFormatVersion(version, kGeFileVersion));
  GE_ASSIGN_OR_RETURN(const auto checksum,
                      fields.Fixed<uint64_t>(Tag::kModelChecksum));
  GE_ASSIGN_OR_RETURN(const FileBytes message, fields.Bytes(Tag::kModel));
  GE_ASSIGN_OR_RETURN(const std::string model, message.ReadString());
  if (Checksum(model) != checksum) {
    return DataLoss(
        "the .ge file is damaged: its graph does not match its checksum");
  }
  GE_RETURN_IF_ERROR(fields.Bytes(Tag::kPadding).status());
  GE_ASSIGN_OR_RETURN(const FileBytes data, fields.Bytes(Tag::kData));
  GE_RETURN_IF_ERROR(fields.ExpectEnd());
  if (data.offset() % kAlignment != 0) {
    return DataLoss("the .ge file is damaged: its weights are not aligned");
  }
  file.RelyOnChecksums();
  GE_ASSIGN_OR_RETURN(Graph graph, DecodeModel(model, data));
  GE_RETURN_IF_ERROR(Verify(graph));
  return graph;
}

absl::Status SaveGeFile(const Graph& graph, const std::string& path) {
  return Save(graph, nullptr, path);
}

absl::Status SaveGeFile(const Graph& graph, const Compilation& compilation,
                        const std::string& path) {
  GE_RETURN_IF_ERROR(Verify(compilation.graph));
  return Save(graph, &compilation, path);
}

}  // namespace ge::ir
