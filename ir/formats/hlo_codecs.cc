#include "ir/formats/hlo_codecs.h"

#include <algorithm>
#include <numeric>

#include "ir/formats/hlo_values.h"
#include "ir/formats/spelling.h"
#include "ir/limits.h"
#include "ir/text.h"

namespace graphc::hlo {
namespace {

// "1_2x3_4" is {{1, 2}, {3, 4}}.
std::vector<Dims> ReadPerAxis(Scanner& in, size_t fewest, size_t most) {
  std::vector<Dims> axes;
  // Space ends the value: the next line may start with an `x`.
  const auto accept_adjacent = [&](std::string_view c) {
    const size_t end = in.position();
    if (in.Offset() == end && in.Accept(c)) return true;
    in.Seek(end);
    return false;
  };
  do {
    const size_t start = in.Offset();
    Dims& numbers = axes.emplace_back(1, in.Integer());
    while (accept_adjacent("_")) numbers.push_back(in.Integer());
    if (numbers.size() < fewest || numbers.size() > most) {
      in.FailAt(start, most == 1 ? "expected one number for each axis, as in 3x3"
                                 : "expected low_high for each axis, as in 0_1x2_2");
    }
  } while (accept_adjacent("x"));
  return axes;
}

struct WindowField {
  std::string_view name;
  Dims (*get)(const WindowAxis&);
  void (*set)(WindowAxis&, const Dims&);
};

template <auto kMember>
constexpr WindowField WindowNumber(std::string_view name) {
  return {name, [](const WindowAxis& axis) { return Dims{axis.*kMember}; },
          [](WindowAxis& axis, const Dims& numbers) { axis.*kMember = numbers[0]; }};
}

constexpr WindowField kWindowFields[] = {
    WindowNumber<&WindowAxis::size>("size"),
    WindowNumber<&WindowAxis::stride>("stride"),
    {"pad", [](const WindowAxis& axis) { return Dims{axis.pad_low, axis.pad_high}; },
     [](WindowAxis& axis, const Dims& numbers) {
       axis.pad_low = numbers[0];
       axis.pad_high = numbers[1];
     }},
    WindowNumber<&WindowAxis::base_dilation>("lhs_dilate"),
    WindowNumber<&WindowAxis::window_dilation>("rhs_dilate"),
    WindowNumber<&WindowAxis::reversed>("rhs_reversal"),
};

// `roles` are the letters of ConvAxes::batch and ConvAxes::feature.
ConvAxes ReadLabels(Scanner& in, std::string_view roles) {
  const size_t start = in.Offset();
  const std::string labels =
      Lower(in.Rest().substr(0, in.Rest().find_first_not_of("bfioBFIO0123456789")));
  const auto find = [&](char label) {
    const size_t axis = labels.find(label);
    if (axis == std::string_view::npos) {
      in.FailAt(start, Cat("these labels lack '", label, "'"), "write them like b01f_01io->b01f");
    }
    return static_cast<int64_t>(axis);
  };
  ConvAxes axes{find(roles[0]), find(roles[1])};
  for (size_t i = 2; i < labels.size(); ++i) {
    axes.spatial.push_back(find(static_cast<char>('0' + i - 2)));
  }
  in.Seek(start + labels.size());
  return axes;
}

std::string WriteLabels(const ConvAxes& axes, std::string_view roles) {
  std::string labels(axes.spatial.size() + 2, '?');
  labels.at(axes.batch) = roles[0];
  labels.at(axes.feature) = roles[1];
  for (size_t i = 0; i < axes.spatial.size(); ++i) {
    labels.at(axes.spatial[i]) = static_cast<char>('0' + i);
  }
  return labels;
}

int64_t DeviceCount(Scanner& in, size_t start, const Dims& extents) {
  constexpr int64_t kMaxDevices = 1 << 16;
  if (std::ssize(extents) > kMaxRank)
    in.FailAt(start, Cat("a mesh has at most ", kMaxRank, " axes"));
  int64_t count = 1;
  for (const int64_t extent : extents) {
    if (extent < 1 || extent > kMaxDevices / count) {
      in.FailAt(start, Cat("replica groups must hold 1 to ", kMaxDevices, " devices"));
    }
    count *= extent;
  }
  return count;
}

// Numbers the devices of a mesh, transposes it, and cuts it into groups.
std::vector<Dims> MeshGroups(Scanner& in, size_t start, const Dims& mesh, const Dims& order,
                             const Dims& group) {
  const int64_t size = DeviceCount(in, start, group);
  if (DeviceCount(in, start, mesh) % size != 0 ||
      !std::ranges::is_permutation(order, Axes(std::ssize(mesh)))) {
    in.FailAt(start, "these replica groups do not fit their devices");
  }
  const Dims extents = Pick(mesh, order), strides = Pick(RowMajorStrides(mesh), order);
  std::vector<Dims> groups;
  Dims index(mesh.size());
  do {
    if (groups.empty() || std::ssize(groups.back()) == size) groups.emplace_back();
    groups.back().push_back(std::inner_product(index.begin(), index.end(), strides.begin(), 0L));
  } while (NextIndex(index, extents));
  return groups;
}

std::vector<Dims> ReadIotaGroups(Scanner& in) {
  const size_t start = in.Offset();
  const Dims groups = in.Integers('[', ']');
  in.Expect("<=");
  const Dims mesh = in.Integers('[', ']');
  const bool transposed = in.PeekAfterWord() == '(' && in.AcceptWord("T");
  const Dims order = transposed ? in.Integers('(', ')') : Axes(std::ssize(mesh));
  if (groups.size() != 2 || DeviceCount(in, start, groups) != DeviceCount(in, start, mesh)) {
    in.FailAt(start, "expected [groups,size]<=[mesh], with as many devices on each side");
  }
  return MeshGroups(in, start, mesh, order, {groups[1]});
}

std::vector<Dims> ReadNamedGroups(Scanner& in) {
  const size_t start = in.Offset();
  std::vector<std::string> names;
  Dims mesh, grouped;
  in.List('[', ']', [&] {
    names.push_back(in.String());
    in.Expect('=');
    mesh.push_back(in.Integer());
  });
  DeviceCount(in, start, mesh);
  in.List('{', '}', [&] {
    const size_t at = in.Offset();
    grouped.push_back(std::ranges::find(names, in.String()) - names.begin());
    if (grouped.back() == std::ssize(names)) in.FailAt(at, "the mesh has no such axis");
  });
  const Dims order = Concat(OtherAxes(std::ssize(mesh), grouped), grouped);
  return MeshGroups(in, start, mesh, order, Pick(mesh, grouped));
}

}  // namespace

void Read(Scanner& in, bool& value) {
  value = in.AcceptWord("true");
  if (!value && !in.AcceptWord("false")) in.FailExpected("true or false");
}
std::string Write(bool value) { return value ? "true" : "false"; }

void Read(Scanner& in, int64_t& value) { value = in.Integer(); }
std::string Write(int64_t value) { return Cat(value); }

void Read(Scanner& in, double& value) { value = ReadLiteral(in, {Type::kF64, {}}).GetFloat(0); }
std::string Write(double value) {
  std::string out;
  AppendLiteral(out, Literal::Scalar(Type::kF64, value));
  return out;
}

void Read(Scanner& in, Dims& values) { values = in.Integers(); }
std::string Write(const Dims& values) { return Cat('{', Join(values, ","), '}'); }

void Read(Scanner& in, std::vector<Dims>& groups) {
  if (in.Peek() == '[') {
    groups = ReadIotaGroups(in);
  } else if (in.AcceptWord("mesh")) {
    groups = ReadNamedGroups(in);
  } else {
    in.List('{', '}', [&] { groups.push_back(in.Integers()); });
  }
}
std::string Write(const std::vector<Dims>& groups) {
  return Cat('{', Join(groups, ",", [](const Dims& group) { return Write(group); }), '}');
}

void Read(Scanner& in, SliceAttrs& slice) {
  in.List('{', '}', [&] {
    in.Expect('[');
    slice.starts.push_back(in.Integer());
    in.Expect(':');
    slice.limits.push_back(in.Integer());
    slice.strides.push_back(in.Accept(':') ? in.Integer() : 1);
    in.Expect(']');
  });
}
std::string Write(const SliceAttrs& slice) {
  const auto range = [&](int64_t i) {
    const std::string stride = slice.strides[i] == 1 ? "" : Cat(':', slice.strides[i]);
    return Cat('[', slice.starts[i], ':', slice.limits[i], stride, ']');
  };
  return Cat('{', Join(Axes(std::ssize(slice.starts)), ", ", range), '}');
}

void Read(Scanner& in, PadAttrs& pad) {
  // XLA writes nothing at all for a scalar.
  if (!in.AtInteger()) return;
  for (const Dims& numbers : ReadPerAxis(in, 2, 3)) {
    pad.low.push_back(numbers[0]);
    pad.high.push_back(numbers[1]);
    pad.interior.push_back(numbers.size() == 3 ? numbers[2] : 0);
  }
}
std::string Write(const PadAttrs& pad) {
  return Join(Axes(std::ssize(pad.low)), "x", [&](int64_t i) {
    return Cat(pad.low[i], '_', pad.high[i], pad.interior[i] == 0 ? "" : Cat('_', pad.interior[i]));
  });
}

void Read(Scanner& in, Window& window) {
  in.Expect('{');
  while (!in.Accept('}')) {
    const size_t start = in.Offset();
    const auto* field = std::ranges::find(kWindowFields, Lower(in.PeekWord()), &WindowField::name);
    if (field == std::end(kWindowFields)) {
      in.FailExpected(Cat("one of ", Join(kWindowFields, ", ", std::mem_fn(&WindowField::name))));
    }
    in.Expect(field->name);
    in.Expect('=');
    const size_t count = field->get({}).size();
    const std::vector<Dims> axes = ReadPerAxis(in, count, count);
    if (window.empty()) window.resize(axes.size());
    if (axes.size() != window.size()) {
      in.FailAt(start, Cat("the window has ", window.size(), " axes, but its ", field->name,
                           " has ", axes.size()));
    }
    for (size_t i = 0; i < axes.size(); ++i) field->set(window[i], axes[i]);
  }
}
std::string Write(const Window& window) {
  std::vector<std::string> parts;
  for (const WindowField& field : kWindowFields) {
    const auto is_default = [&](const WindowAxis& axis) {
      return field.get(axis) == field.get({});
    };
    if (field.name != "size" && std::ranges::all_of(window, is_default)) continue;
    const auto numbers = [&](const WindowAxis& axis) { return Join(field.get(axis), "_"); };
    parts.push_back(Cat(field.name, '=', Join(window, "x", numbers)));
  }
  return Cat('{', Join(parts, " "), '}');
}

void ReadDimLabels(Scanner& in, ConvAttrs& conv) {
  conv.input = ReadLabels(in, "bf");
  in.Expect('_');
  conv.kernel = ReadLabels(in, "oi");
  in.Expect("->");
  conv.output = ReadLabels(in, "bf");
}
std::string WriteDimLabels(const ConvAttrs& conv) {
  return Cat(WriteLabels(conv.input, "bf"), '_', WriteLabels(conv.kernel, "oi"), "->",
             WriteLabels(conv.output, "bf"));
}

}  // namespace graphc::hlo
