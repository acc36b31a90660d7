#include "graph/utils/attr_utils.h"

#include <algorithm>
#include <any>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graph/attr_holder.h"

namespace ge {
namespace {

template <typename T>
bool GetNarrowInt(AttrUtils::From desc, const std::string& name, T& value) {
  int64_t wide = 0;
  if (!AttrUtils::GetInt(desc, name, wide) || !std::in_range<T>(wide)) {
    return false;
  }
  value = static_cast<T>(wide);
  return true;
}

template <typename T>
bool GetNarrowInts(AttrUtils::From desc, const std::string& name,
                   std::vector<T>& value) {
  const auto fits = [](int64_t number) { return std::in_range<T>(number); };
  std::vector<int64_t> wide;
  if (!AttrUtils::GetListInt(desc, name, wide) ||
      !std::ranges::all_of(wide, fits)) {
    return false;
  }
  value.assign(wide.begin(), wide.end());
  return true;
}

}  // namespace

struct AttrHolder::Values : std::map<std::string, std::any> {};

bool AttrHolder::HasAttr(const std::string& name) const {
  return values_ && values_->contains(name);
}

graphStatus AttrHolder::DelAttr(const std::string& name) {
  if (!HasAttr(name)) return GRAPH_FAILED;
  auto rest = std::make_shared<Values>(*values_);
  rest->erase(name);
  values_ = std::move(rest);
  return GRAPH_SUCCESS;
}

graphStatus AttrHolder::SetRanges(const std::string& name,
                                  const Ranges& ranges) {
  std::vector<std::vector<int64_t>> lists;
  for (const auto& [low, high] : ranges) lists.push_back({low, high});
  AttrUtils::SetListListInt(this, name, lists);
  return GRAPH_SUCCESS;
}

graphStatus AttrHolder::GetRanges(const std::string& name,
                                  Ranges& ranges) const {
  std::vector<std::vector<int64_t>> lists;
  AttrUtils::GetListListInt(this, name, lists);
  Ranges pairs;
  for (const std::vector<int64_t>& list : lists) {
    if (list.size() != 2) return GRAPH_FAILED;
    pairs.emplace_back(list[0], list[1]);
  }
  ranges = std::move(pairs);
  return GRAPH_SUCCESS;
}

template <typename T>
bool AttrUtils::Set(To desc, Name name, const T& value) {
  if (desc.holder == nullptr) return false;
  auto changed = std::make_shared<AttrHolder::Values>();
  if (desc.holder->values_) *changed = *desc.holder->values_;
  (*changed)[name] = value;
  desc.holder->values_ = std::move(changed);
  return true;
}

template <typename T>
bool AttrUtils::Get(From desc, Name name, T& value) {
  if (!HasAttr(desc, name)) return false;
  // `value` may be the descriptor itself, which would let go of its values.
  const auto values = desc.holder->values_;
  const T* found = std::any_cast<T>(&values->at(name));
  if (found != nullptr) value = *found;
  return found != nullptr;
}

bool AttrUtils::HasAttr(From desc, Name name) {
  return desc.holder != nullptr && desc.holder->HasAttr(name);
}

bool AttrUtils::SetInt(To desc, Name name, int64_t value) {
  return Set(desc, name, value);
}
bool AttrUtils::GetInt(From desc, Name name, int64_t& value) {
  return Get(desc, name, value);
}
bool AttrUtils::GetInt(From desc, Name name, int32_t& value) {
  return GetNarrowInt(desc, name, value);
}
bool AttrUtils::GetInt(From desc, Name name, uint32_t& value) {
  return GetNarrowInt(desc, name, value);
}

bool AttrUtils::SetListInt(To desc, Name name, const List<int64_t>& value) {
  return Set(desc, name, value);
}
bool AttrUtils::GetListInt(From desc, Name name, List<int64_t>& value) {
  return Get(desc, name, value);
}
bool AttrUtils::SetListInt(To desc, Name name, const List<int32_t>& value) {
  return Set(desc, name, List<int64_t>(value.begin(), value.end()));
}
bool AttrUtils::GetListInt(From desc, Name name, List<int32_t>& value) {
  return GetNarrowInts(desc, name, value);
}
bool AttrUtils::SetListInt(To desc, Name name, const List<uint32_t>& value) {
  return Set(desc, name, List<int64_t>(value.begin(), value.end()));
}
bool AttrUtils::GetListInt(From desc, Name name, List<uint32_t>& value) {
  return GetNarrowInts(desc, name, value);
}
bool AttrUtils::SetListInt(To desc, Name name,
                           std::initializer_list<int64_t> value) {
  return Set(desc, name, List<int64_t>(value));
}
bool AttrUtils::SetListListInt(To desc, Name name,
                               const List<List<int64_t>>& value) {
  return Set(desc, name, value);
}
bool AttrUtils::GetListListInt(From desc, Name name,
                               List<List<int64_t>>& value) {
  return Get(desc, name, value);
}

bool AttrUtils::SetFloat(To desc, Name name, float value) {
  return Set(desc, name, value);
}
bool AttrUtils::GetFloat(From desc, Name name, float& value) {
  return Get(desc, name, value);
}
bool AttrUtils::SetListFloat(To desc, Name name, const List<float>& value) {
  return Set(desc, name, value);
}
bool AttrUtils::GetListFloat(From desc, Name name, List<float>& value) {
  return Get(desc, name, value);
}

bool AttrUtils::SetBool(To desc, Name name, bool value) {
  return Set(desc, name, value);
}
bool AttrUtils::GetBool(From desc, Name name, bool& value) {
  return Get(desc, name, value);
}
bool AttrUtils::SetListBool(To desc, Name name, const List<bool>& value) {
  return Set(desc, name, value);
}
bool AttrUtils::GetListBool(From desc, Name name, List<bool>& value) {
  return Get(desc, name, value);
}

bool AttrUtils::SetStr(To desc, Name name, const std::string& value) {
  return Set(desc, name, value);
}
bool AttrUtils::GetStr(From desc, Name name, std::string& value) {
  return Get(desc, name, value);
}
bool AttrUtils::SetListStr(To desc, Name name, const List<std::string>& value) {
  return Set(desc, name, value);
}
bool AttrUtils::GetListStr(From desc, Name name, List<std::string>& value) {
  return Get(desc, name, value);
}

bool AttrUtils::SetDataType(To desc, Name name, DataType value) {
  return Set(desc, name, value);
}
bool AttrUtils::GetDataType(From desc, Name name, DataType& value) {
  return Get(desc, name, value);
}
bool AttrUtils::SetListDataType(To desc, Name name,
                                const List<DataType>& value) {
  return Set(desc, name, value);
}
bool AttrUtils::GetListDataType(From desc, Name name, List<DataType>& value) {
  return Get(desc, name, value);
}

bool AttrUtils::SetTensorDesc(To desc, Name name, const GeTensorDesc& value) {
  return Set(desc, name, value);
}
bool AttrUtils::GetTensorDesc(From desc, Name name, GeTensorDesc& value) {
  return Get(desc, name, value);
}
bool AttrUtils::SetListTensorDesc(To desc, Name name,
                                  const List<GeTensorDesc>& value) {
  return Set(desc, name, value);
}
bool AttrUtils::GetListTensorDesc(From desc, Name name,
                                  List<GeTensorDesc>& value) {
  return Get(desc, name, value);
}

bool AttrUtils::SetBytes(To desc, Name name, const Buffer& value) {
  return value.GetDevice().kind == Device::kHost &&
         Set(desc, name, Buffer::CopyFrom(value.data(), value.size()));
}
bool AttrUtils::GetBytes(From desc, Name name, Buffer& value) {
  if (!Get(desc, name, value)) return false;
  value = Buffer::CopyFrom(value.data(), value.size());
  return true;
}

bool AttrUtils::SetTensor(To desc, Name name, const GeTensor& value) {
  return Set(desc, name,
             std::make_shared<const GeTensor>(
                 GeTensor::FromBuffer(value.GetTensorDesc(), value.GetData())));
}
bool AttrUtils::SetTensor(To desc, Name name, const ConstGeTensorPtr& value) {
  return value != nullptr && SetTensor(desc, name, *value);
}
bool AttrUtils::GetTensor(From desc, Name name, ConstGeTensorPtr& value) {
  return Get(desc, name, value);
}

}  // namespace ge
