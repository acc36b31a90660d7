#ifndef GEARSHIFT_ADAPTERS_FOREIGN_FILES_H_
#define GEARSHIFT_ADAPTERS_FOREIGN_FILES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Words for what users hand over in place of a model, to follow "got ".
namespace ge {

// Nothing unless `bytes` are for certain of a kind that is no model of ours.
std::optional<std::string_view> IdentifyForeignFile(std::string_view bytes);

// For a file that nothing recognises, which starts with `bytes`.
std::string DescribeUnknownFile(std::string_view bytes, uint64_t size);

// Names the models in it. Nothing unless `path` is a folder.
std::optional<std::string> DescribeFolder(const std::string& path);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_FOREIGN_FILES_H_
