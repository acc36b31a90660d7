#ifndef GEARSHIFT_PROTO_ARENA_MESSAGE_H_
#define GEARSHIFT_PROTO_ARENA_MESSAGE_H_

#include <google/protobuf/arena.h>

#include <memory>

namespace ge {

// A message to parse into. Protobuf leaks, or worse, when an allocation fails
// while it fills a message on the heap; an arena frees all that it gave.
template <typename Message>
class ArenaMessage {
 public:
  explicit ArenaMessage(const Message& prototype = Message::default_instance())
      : message_(prototype.New(arena_.get())) {}

  Message& operator*() const { return *message_; }
  Message* operator->() const { return message_; }

 private:
  std::unique_ptr<google::protobuf::Arena> arena_ =
      std::make_unique<google::protobuf::Arena>();
  Message* message_;
};

}  // namespace ge

#endif  // GEARSHIFT_PROTO_ARENA_MESSAGE_H_
