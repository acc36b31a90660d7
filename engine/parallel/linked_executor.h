#ifndef GEARSHIFT_ENGINE_PARALLEL_LINKED_EXECUTOR_H_
#define GEARSHIFT_ENGINE_PARALLEL_LINKED_EXECUTOR_H_

#include <memory>

#include "engine/kernel/executor.h"
#include "engine/parallel/device_link.h"
#include "engine/parallel/group.h"

namespace ge::parallel {

// `executor`, made to take collectives as well. It cuts a partition at those,
// leaves the pieces between them to `executor`, and queues everything on one
// stream, so values stay on the device. `executor` must hold values in their
// plain form.
std::shared_ptr<engine::Executor> WithCollectives(
    std::shared_ptr<engine::Executor> executor, DeviceLink& link, Group& group);

}  // namespace ge::parallel

#endif  // GEARSHIFT_ENGINE_PARALLEL_LINKED_EXECUTOR_H_
