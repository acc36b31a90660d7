#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_GEARSHIFT_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_GEARSHIFT_H_

// Gearshift's C++ API, for C++17 and later:
//
//   ge::Result<ge::Graph> graph = ge::Graph::Load("model.onnx");
//   ge::Result<ge::Model> model = graph->Compile();
//   ge::Result<ge::Session> session = model->CreateSession();
//   ge::Result<ge::NamedTensors> outputs = session->Run({{"x", tensor}});
//
// Failures come back as a Status, never as an exception. Later
// releases add members at the end of the structs.

// IWYU pragma: begin_exports
#include "gearshift/builder.h"
#include "gearshift/editor.h"
#include "gearshift/generator.h"
#include "gearshift/graph.h"
#include "gearshift/info.h"
#include "gearshift/library.h"
#include "gearshift/model.h"
#include "gearshift/schema.h"
#include "gearshift/status.h"
#include "gearshift/tensors.h"
#include "gearshift/views.h"
// IWYU pragma: end_exports

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_GEARSHIFT_H_
