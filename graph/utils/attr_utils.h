#ifndef GEARSHIFT_GRAPH_UTILS_ATTR_UTILS_H_
#define GEARSHIFT_GRAPH_UTILS_ATTR_UTILS_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "graph/attr_holder.h"
#include "graph/buffer.h"
#include "graph/ge_tensor.h"  // IWYU pragma: export
#include "graph/tensor_desc.h"
#include "graph/types.h"

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {

// Sets and gets the attributes of a descriptor. A setter copies the value, and
// replaces any attribute of that name. A getter fails, and leaves its result as
// it was, if the attribute is absent, is of another kind or does not fit. Both
// fail for a null descriptor.
class GE_EXPORT AttrUtils {
 public:
  // A descriptor, given by reference, by pointer or by shared pointer.
  template <typename Holder>
  struct Pointer {
    // NOLINTBEGIN(google-explicit-constructor)
    Pointer(Holder& object) : holder(&object) {}
    Pointer(Holder* object) : holder(object) {}
    template <typename T>
    Pointer(const std::shared_ptr<T>& object) : holder(object.get()) {}
    // NOLINTEND(google-explicit-constructor)

    Holder* holder;
  };
  using To = Pointer<AttrHolder>;
  using From = Pointer<const AttrHolder>;
  using Name = const std::string&;
  template <typename T>
  using List = std::vector<T>;

  static bool HasAttr(From desc, Name name);

  static bool SetInt(To desc, Name name, int64_t value);
  static bool GetInt(From desc, Name name, int64_t& value);
  static bool GetInt(From desc, Name name, int32_t& value);
  static bool GetInt(From desc, Name name, uint32_t& value);
  static bool SetListInt(To desc, Name name, const List<int64_t>& value);
  static bool SetListInt(To desc, Name name, const List<int32_t>& value);
  static bool SetListInt(To desc, Name name, const List<uint32_t>& value);
  static bool SetListInt(To desc, Name name,
                         std::initializer_list<int64_t> value);
  static bool GetListInt(From desc, Name name, List<int64_t>& value);
  static bool GetListInt(From desc, Name name, List<int32_t>& value);
  static bool GetListInt(From desc, Name name, List<uint32_t>& value);
  static bool SetListListInt(To desc, Name name,
                             const List<List<int64_t>>& value);
  static bool GetListListInt(From desc, Name name, List<List<int64_t>>& value);

  static bool SetFloat(To desc, Name name, float value);
  static bool GetFloat(From desc, Name name, float& value);
  static bool SetListFloat(To desc, Name name, const List<float>& value);
  static bool GetListFloat(From desc, Name name, List<float>& value);

  static bool SetBool(To desc, Name name, bool value);
  static bool GetBool(From desc, Name name, bool& value);
  static bool SetListBool(To desc, Name name, const List<bool>& value);
  static bool GetListBool(From desc, Name name, List<bool>& value);

  static bool SetStr(To desc, Name name, const std::string& value);
  static bool GetStr(From desc, Name name, std::string& value);
  static bool SetListStr(To desc, Name name, const List<std::string>& value);
  static bool GetListStr(From desc, Name name, List<std::string>& value);

  static bool SetDataType(To desc, Name name, DataType value);
  static bool GetDataType(From desc, Name name, DataType& value);
  static bool SetListDataType(To desc, Name name, const List<DataType>& value);
  static bool GetListDataType(From desc, Name name, List<DataType>& value);

  static bool SetTensorDesc(To desc, Name name, const GeTensorDesc& value);
  static bool GetTensorDesc(From desc, Name name, GeTensorDesc& value);
  static bool SetListTensorDesc(To desc, Name name,
                                const List<GeTensorDesc>& value);
  static bool GetListTensorDesc(From desc, Name name,
                                List<GeTensorDesc>& value);

  static bool SetBytes(To desc, Name name, const Buffer& value);
  static bool GetBytes(From desc, Name name, Buffer& value);

  // The attribute shares the tensor's bytes, but not its descriptor.
  static bool SetTensor(To desc, Name name, const GeTensor& value);
  static bool SetTensor(To desc, Name name, const ConstGeTensorPtr& value);
  static bool GetTensor(From desc, Name name, ConstGeTensorPtr& value);

 private:
  template <typename T>
  [[gnu::visibility("hidden")]] static bool Set(To desc, Name name,
                                                const T& value);
  template <typename T>
  [[gnu::visibility("hidden")]] static bool Get(From desc, Name name, T& value);
};

}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_GRAPH_UTILS_ATTR_UTILS_H_
