#include <memory>
#include <string>
#include <vector>

#include "api/c/border.h"

using ge::api::Call;
using ge::api::FromPublic;

namespace {

// A C struct that owns what it points to.
template <typename Struct>
struct Owning : Struct {
  ge::api::InfoStore store;
};

GsStatus* GiveNames(ge::Result<std::vector<std::string>> (*list)(),
                    GsNames** names) {
  return Call([&] {
    GS_REQUIRE(names);
    *names = nullptr;
    GE_ASSIGN_OR_RETURN(const auto all, FromPublic(list()));
    auto made = std::make_unique<Owning<GsNames>>();
    made->count = all.size();
    made->names = made->store.KeepTexts(all);
    *names = made.release();
    return absl::OkStatus();
  });
}

}  // namespace

GsStatus* GsGetOpSchema(const char* name, GsOpSchema** schema) {
  return Call([&] {
    GS_REQUIRE(schema);
    *schema = nullptr;
    GS_REQUIRE(name);
    GE_ASSIGN_OR_RETURN(const ge::OpSchema op,
                        FromPublic(ge::GetOpSchema(name)));
    auto made = std::make_unique<Owning<GsOpSchema>>();
    static_cast<GsOpSchema&>(*made) = made->store.AddSchema(op);
    *schema = made.release();
    return absl::OkStatus();
  });
}

void GsOpSchemaDestroy(GsOpSchema* schema) {
  delete static_cast<Owning<GsOpSchema>*>(schema);
}

GsStatus* GsListOps(GsNames** names) { return GiveNames(ge::ListOps, names); }

GsStatus* GsListPasses(GsNames** names) {
  return GiveNames(ge::ListPasses, names);
}

void GsNamesDestroy(GsNames* names) {
  delete static_cast<Owning<GsNames>*>(names);
}
