// Changes, drops or repeats one field of the model's tree of messages.
#include <google/protobuf/reflection.h>
#include <google/protobuf/stubs/logging.h>

#include <limits>
#include <vector>

#include "ir/formats/onnx/schema.h"
#include "tests/fuzz/fuzzer.h"

namespace graphc {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

struct Slot {
  Message* message;
  const FieldDescriptor* field;
  int index;  // -1 unless the field repeats.

  const Reflection& reflection() const { return *message->GetReflection(); }

  template <typename T>
  T Get(T (Reflection::*single)(const Message&, const FieldDescriptor*) const) const {
    return index < 0 ? (reflection().*single)(*message, field)
                     : reflection().GetRepeatedFieldRef<T>(*message, field).Get(index);
  }

  template <typename T>
  void Set(void (Reflection::*single)(Message*, const FieldDescriptor*, T) const, T value,
           bool appends) const {
    if (index < 0) return (reflection().*single)(message, field, value);
    const auto items = reflection().GetMutableRepeatedFieldRef<T>(message, field);
    appends ? items.Add(value) : items.Set(index, value);
  }

  Message& Child() const {
    return *(index < 0 ? reflection().MutableMessage(message, field)
                       : reflection().MutableRepeatedMessage(message, field, index));
  }
};

void Collect(Message& message, std::vector<Slot>& slots) {
  std::vector<const FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const int count = field->is_repeated() ? message.GetReflection()->FieldSize(message, field) : 1;
    // The start of a long list of data stands for all of it.
    const bool is_message = field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE;
    for (int i = 0; i < count && (is_message || i < 8); ++i) {
      const Slot slot{&message, field, field->is_repeated() ? i : -1};
      slots.push_back(slot);
      if (is_message) Collect(slot.Child(), slots);
    }
  }
}

// Returns false for a kind of field that is left to libFuzzer.
bool Change(const Slot& slot, const std::vector<Slot>& slots, Dice& dice) {
  using Limits = std::numeric_limits<float>;
  const bool appends = dice.OneIn(5);
  switch (slot.field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:  // Mostly element types.
      slot.Set(&Reflection::SetInt32, static_cast<int32_t>(dice.Between(-1, 27)), appends);
      return true;
    case FieldDescriptor::CPPTYPE_INT64:
      slot.Set(&Reflection::SetInt64, AnotherNumber(slot.Get(&Reflection::GetInt64), dice),
               appends);
      return true;
    case FieldDescriptor::CPPTYPE_FLOAT:
      slot.Set(&Reflection::SetFloat,
               dice.OneOf({0.0F, -1.0F, 1e-30F, 0.3F, 2.5F, 1e9F, 1e30F, Limits::infinity(),
                           Limits::quiet_NaN()}),
               appends);
      return true;
    case FieldDescriptor::CPPTYPE_STRING: {
      const Slot& other = AnyOf(slots, dice);
      const bool is_name = other.field->type() == FieldDescriptor::TYPE_STRING;
      slot.Set(&Reflection::SetString, is_name ? other.Get(&Reflection::GetString) : "", appends);
      return true;
    }
    case FieldDescriptor::CPPTYPE_MESSAGE:
      if (slot.index < 0) return false;
      slot.reflection().AddMessage(slot.message, slot.field)->CopyFrom(slot.Child());
      return true;
    default:
      return false;
  }
}

void Drop(const Slot& slot) {
  const Reflection& reflection = slot.reflection();
  if (slot.index < 0) return reflection.ClearField(slot.message, slot.field);
  reflection.SwapElements(slot.message, slot.field, slot.index,
                          reflection.FieldSize(*slot.message, slot.field) - 1);
  reflection.RemoveLast(slot.message, slot.field);
}

}  // namespace

bool Mutate(std::string& contents, Dice& dice) {
  const google::protobuf::LogSilencer silence;
  onnx::pb::ModelProto model;
  std::vector<Slot> slots;
  if (model.ParseFromString(contents)) Collect(model, slots);
  if (slots.empty()) return false;

  // Names are most of the slots, and numbers matter more.
  const Slot* slot = &AnyOf(slots, dice);
  for (int i = 0; i < 3 && slot->field->cpp_type() >= FieldDescriptor::CPPTYPE_STRING; ++i) {
    slot = &AnyOf(slots, dice);
  }
  if (dice.OneIn(6) || !Change(*slot, slots, dice)) Drop(*slot);
  // A list of axes or extents stays a whole tensor.
  auto* tensor = dynamic_cast<onnx::pb::TensorProto*>(slot->message);
  if (tensor != nullptr && tensor->dims_size() == 1 && slot->field->name().ends_with("_data") &&
      slot->index >= 0) {
    tensor->set_dims(0, slot->reflection().FieldSize(*tensor, slot->field));
  }
  contents = model.SerializeAsString();
  return true;
}

}  // namespace graphc
