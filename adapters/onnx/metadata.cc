#include "adapters/onnx/metadata.h"

#include <set>
#include <string_view>
#include <utility>
#include <vector>

namespace ge::onnx {
namespace {

using Entry = std::pair<std::string_view, std::string_view>;

// In the order of their claim to a key.
std::vector<Entry> ListEntries(const wire::ModelProto& model) {
  std::vector<Entry> entries;
  for (const auto* properties :
       {&model.metadata_props(), &model.graph().metadata_props()}) {
    for (auto at = properties->rbegin(); at != properties->rend(); ++at) {
      entries.emplace_back(at->key(), at->value());
    }
  }
  if (!model.doc_string().empty()) {
    entries.emplace_back("doc_string", model.doc_string());
  }
  if (!model.graph().doc_string().empty()) {
    entries.emplace_back("graph_doc_string", model.graph().doc_string());
  }
  return entries;
}

}  // namespace

std::map<std::string, std::string> ReadMetadata(const wire::ModelProto& model) {
  std::map<std::string, std::string> metadata;
  std::set<Entry> seen;
  std::vector<Entry> displaced;
  for (const Entry& entry : ListEntries(model)) {
    if (seen.insert(entry).second && !metadata.emplace(entry).second) {
      displaced.push_back(entry);
    }
  }
  // Only now, so that a suffix never takes a key that the model uses.
  std::map<std::string_view, int64_t> last_suffixes;
  for (const auto& [key, value] : displaced) {
    int64_t& suffix = last_suffixes.try_emplace(key, 1).first->second;
    while (!metadata.emplace(StrCat(key, ".", ++suffix), value).second)
      continue;
  }
  return metadata;
}

}  // namespace ge::onnx
