#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>

#include "ir/formats/files.h"
#include "ir/formats/onnx.h"
#include "ir/formats/onnx/schema.h"
#include "ir/formats/onnx/site.h"
#include "passes/pipeline.h"
#include "tests/support/errors.h"
#include "tests/support/modules.h"
#include "tests/support/workspace.h"

namespace graphc::onnx {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;
using Floats = std::vector<double>;
using Names = std::vector<std::string>;
using Code = pb::TensorProto;

// These write the parts of a graph in protobuf's text format.

std::string Input(const std::string& name, const Names& dims, int type = Code::FLOAT) {
  const auto dim = [](const std::string& extent) {
    return std::isdigit(extent[0]) != 0 ? Cat("dim { dim_value: ", extent, " }")
                                        : Cat("dim { dim_param: '", extent, "' }");
  };
  return Cat("input { name: '", name, "' type { tensor_type { elem_type: ", type, " shape { ",
             Join(dims, " ", dim), " } } } } ");
}

std::string Each(std::string_view before, const Names& names, std::string_view after) {
  return Join(names, "", [&](const std::string& name) { return Cat(before, name, after); });
}
std::string Arguments(const Names& names) { return Each("input { name: '", names, "' } "); }
std::string Outputs(const Names& names) { return Each("output { name: '", names, "' } "); }

std::string Weight(const std::string& name, int type, const Dims& dims, const std::string& data) {
  const char* field = type == Code::FLOAT ? "float" : type == Code::INT64 ? "int64" : "int32";
  return Cat("initializer { name: '", name, "' data_type: ", type, " dims: [", Join(dims, ","),
             "] ", field, "_data: [", data, "] } ");
}

// An attribute is its name and a field: "'axis' i: 1".
std::string Op(const std::string& op, const Names& inputs, const Names& outputs,
               const Names& attributes = {}) {
  return Cat("node { op_type: '", op, "' ", Each("input: '", inputs, "' "),
             Each("output: '", outputs, "' "), Each("attribute { name: ", attributes, " } "), "} ");
}

std::string Serialize(const std::string& graph, const std::string& rest = "") {
  pb::ModelProto model;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(
      Cat("opset_import { version: 21 } graph { ", graph, " } ", rest), &model));
  return model.SerializeAsString();
}

std::unique_ptr<Module> Read(const std::string& graph, const ReadOptions& options = {}) {
  return ParseOnnx(MakeSource("m.onnx", Serialize(graph)), options);
}

std::string ErrorOf(const std::string& graph) {
  return ErrorFrom([&] { Read(graph); });
}

std::vector<Floats> Results(const Module& module, const std::vector<Floats>& inputs) {
  Leaves leaves;
  for (const Instruction* parameter : module.entry()->parameters()) {
    leaves.push_back(Literal::FromFloats(parameter->shape(), inputs.at(leaves.size())));
  }
  std::vector<Floats> results;
  for (const Literal& result : Reference(module, leaves)) results.push_back(FloatsOf(result));
  return results;
}

bool Has(const Module& module, Opcode opcode) {
  return std::ranges::count(module.entry()->PostOrder(), opcode, &Instruction::opcode) > 0;
}

TEST(OnnxTest, KeepsNamesAndSetsSymbolicDimensions) {
  const std::string graph = Input("x", {"batch", "2"}) +
                            Weight("bias", Code::FLOAT, {2}, "10, 20") +
                            Op("Add", {"x", "bias"}, {"sum"}) + Outputs({"sum"});
  EXPECT_THAT(ErrorOf(graph), HasSubstr("--dim batch=N"));
  const auto module = Read(graph, {.dims = {{"batch", 2}}});
  EXPECT_EQ(module->inputs[0].name, "x");
  EXPECT_EQ(module->outputs[0].name, "sum");
  EXPECT_THAT(Results(*module, {{1, 2, 3, 4}})[0], ElementsAre(11, 22, 13, 24));
}

TEST(OnnxTest, FoldsShapeArithmetic) {
  const auto module = Read(Input("x", {"2", "3", "4"}) + Weight("last", Code::INT64, {1}, "-1") +
                           Op("Shape", {"x"}, {"shape"}) + Op("Gather", {"shape", "last"}, {"n"}) +
                           Op("Concat", {"n", "last"}, {"to"}, {"'axis' i: 0"}) +
                           Op("Reshape", {"x", "to"}, {"y"}) + Outputs({"y"}));
  EXPECT_EQ(module->entry()->root()->dims(), (Dims{4, 6}));
  EXPECT_EQ(module->entry()->size(), 2U);
}

TEST(OnnxTest, TakesShapesFromBoundInputs) {
  const std::string graph = Input("x", {"6"}) + Input("to", {"2"}, Code::INT64) +
                            Op("Reshape", {"x", "to"}, {"y"}) + Outputs({"y"});
  EXPECT_THAT(ErrorOf(graph), HasSubstr("'to' must be known at compile time"));
  const StoredTensor to{.value = Literal::FromInts({Type::kS64, {2}}, {3, 2})};
  const auto bind = [&](const Names&) { return std::vector<const StoredTensor*>{nullptr, &to}; };
  EXPECT_EQ(Read(graph, {.bind = bind})->entry()->root()->dims(), (Dims{3, 2}));
}

TEST(OnnxTest, ListsAllUnsupportedOps) {
  EXPECT_THAT(ErrorOf(Input("x", {"2"}) + Op("Unique", {"x"}, {"a"}) +
                      Op("StringSplit", {"a"}, {"b"}) + Outputs({"b"})),
              HasSubstr("does not support: StringSplit, Unique"));
}

std::string Branches(const std::string& then_op, const std::string& else_op) {
  const auto branch = [](const std::string& name, const std::string& op) {
    return Cat("'", name, "' g { ", Op(op, {"x"}, {"r"}), Outputs({"r"}), "}");
  };
  return Op("If", {"c"}, {"y"}, {branch("then_branch", then_op), branch("else_branch", else_op)}) +
         Outputs({"y"});
}

TEST(OnnxTest, ChecksOnlyTheBranchThatAConstantTakes) {
  const auto graph = [](const std::string& condition) {
    return Input("x", {"1"}) + Weight("c", Code::BOOL, {}, condition) + Branches("Neg", "Unique");
  };
  EXPECT_THAT(Results(*Read(graph("1")), {{3}})[0], ElementsAre(-3));
  EXPECT_THAT(ErrorOf(graph("0")), HasSubstr("does not support: Unique"));
}

TEST(OnnxTest, BranchesAtRunTime) {
  const auto module =
      Read(Input("x", {"1"}) + Input("c", {}, Code::BOOL) + Branches("Neg", "Sqrt"));
  EXPECT_THAT(Results(*module, {{9}, {1}})[0], ElementsAre(-9));
  EXPECT_THAT(Results(*module, {{9}, {0}})[0], ElementsAre(3));
}

// `body` makes "next" from "state" and the outer "x", and "again" from "go".
std::string Loop(const std::string& count, const std::string& body, const Names& outputs) {
  return Input("x", {"1"}) + Weight("n", Code::INT64, {}, count) +
         Op("Loop", {"n", "", "x"}, outputs,
            {Cat("'body' g { ", Arguments({"i", "go", "state"}), body, Outputs({"again", "next"}),
                 outputs.size() > 1 ? Outputs({"state"}) : "", "}")}) +
         Outputs(outputs);
}

TEST(OnnxTest, StacksTheOutputsOfALoop) {
  const auto module =
      Read(Loop("3", Op("Identity", {"go"}, {"again"}) + Op("Mul", {"state", "x"}, {"next"}),
                {"last", "all"}));
  EXPECT_TRUE(Has(*module, Opcode::kWhile));
  EXPECT_THAT(Results(*module, {{2}}), ElementsAre(ElementsAre(16), ElementsAre(2, 4, 8)));
}

TEST(OnnxTest, EndsALoopOnItsCondition) {
  const std::string body = Weight("limit", Code::FLOAT, {}, "20") +
                           Op("Mul", {"state", "x"}, {"next"}) +
                           Op("Less", {"next", "limit"}, {"again"});
  EXPECT_THAT(Results(*Read(Loop("100", body, {"last"})), {{3}})[0], ElementsAre(27));
  EXPECT_THAT(ErrorOf(Loop("100", body, {"last", "all"})), HasSubstr("depends on data"));
}

TEST(OnnxTest, UnrollsALoopWhoseShapesGrow) {
  const std::string body = Op("Identity", {"go"}, {"again"}) + Op("Neg", {"state"}, {"minus"}) +
                           Op("Concat", {"state", "minus"}, {"next"}, {"'axis' i: 0"});
  EXPECT_THAT(Results(*Read(Loop("2", body, {"last"})), {{1}})[0], ElementsAre(1, -1, -1, 1));
}

TEST(OnnxTest, CallsFunctionsWithTheirAttributes) {
  const std::string graph =
      Input("x", {"2"}) + Op("F", {"x"}, {"y"}, {"'slope' f: 0.5"}) + Outputs({"y"});
  const auto read = [&](const std::string& op) {
    const std::string body = Op(op, {"a"}, {"b"}, {"'alpha' ref_attr_name: 'slope'"});
    const std::string function = Cat("functions { name: 'F' input: 'a' output: 'b' ", body, "}");
    return ParseOnnx(MakeSource("m.onnx", Serialize(graph, function)));
  };
  EXPECT_THAT(Results(*read("LeakyRelu"), {{-4, 4}})[0], ElementsAre(-2, 4));
  EXPECT_THAT(ErrorFrom([&] { read("F"); }), HasSubstr("nest deeper"));
}

TEST(OnnxTest, RunsARecurrentLayerBothWaysUpToItsLength) {
  const auto module = Read(
      Input("x", {"3", "1", "1"}) + Input("length", {"1"}, Code::INT32) +
      Weight("w", Code::FLOAT, {2, 1, 1}, "1, 1") + Weight("r", Code::FLOAT, {2, 1, 1}, "10, 10") +
      Op("RNN", {"x", "w", "r", "", "length"}, {"all", "last"},
         {"'direction' s: 'bidirectional'", "'activations' strings: ['Relu', 'Relu']"}) +
      Outputs({"all", "last"}));
  EXPECT_THAT(Results(*module, {{1, 2, 3}, {2}}),
              ElementsAre(ElementsAre(1, 21, 12, 2, 0, 0), ElementsAre(12, 21)));
}

TEST(OnnxTest, RunsOneStepOfAnLstmWithoutALoop) {
  const auto module =
      Read(Input("x", {"1", "1", "1"}) + Input("c", {"1", "1", "1"}) +
           Weight("w", Code::FLOAT, {1, 4, 1}, "1, 2, 3, 4") +
           Op("LSTM", {"x", "w", "w", "", "", "", "c"}, {"", "h"}) + Outputs({"h"}));
  const auto gate = [](double x) { return 1 / (1 + std::exp(-x)); };
  const double cell = gate(0.75) * 2 + gate(0.25) * std::tanh(1);
  EXPECT_FALSE(Has(*module, Opcode::kWhile));
  EXPECT_NEAR(Results(*module, {{0.25}, {2}})[0][0], gate(0.5) * std::tanh(cell), 1e-6);
}

TEST(OnnxTest, ResizesByWholeFactorsWithoutAGather) {
  const auto resize = [](const std::string& mode) {
    const auto module = Read(Input("x", {"3"}) + Weight("by", Code::FLOAT, {1}, "2") +
                             Op("Resize", {"x", "", "by"}, {"y"}, {Cat("'mode' s: '", mode, "'")}) +
                             Outputs({"y"}));
    EXPECT_FALSE(Has(*module, Opcode::kGather));
    return Results(*module, {{0, 4, 12}})[0];
  };
  EXPECT_THAT(resize("nearest"), ElementsAre(0, 0, 4, 4, 12, 12));
  EXPECT_THAT(resize("linear"), Pointwise(DoubleNear(1e-6), Floats{0, 1, 3, 6, 10, 12}));
}

TEST(OnnxTest, InvertsMatricesThatNeedPivoting) {
  for (const int n : {1, 3, 8, 9}) {
    const auto module =
        Read(Input("a", {"2", Cat(n), Cat(n)}) + Op("com.microsoft.Inverse", {"a"}, {"b"}) +
             Op("MatMul", {"a", "b"}, {"product"}) + Outputs({"product"}));
    Floats matrices, identities;
    for (int i = 0; i < 2 * n * n; ++i) {
      const int row = i / n % n, column = i % n;
      matrices.push_back(column == (row + 1) % n ? n : column == row ? 0 : std::sin(i));
      identities.push_back(row == column ? 1 : 0);
    }
    EXPECT_THAT(Results(*module, {matrices})[0], Pointwise(DoubleNear(1e-5), identities)) << n;
  }
}

TEST(OnnxTest, KeepsTheDigitsOfALogProbabilityNearZero) {
  const auto module =
      Read(Input("x", {"2", "2"}) + Op("LogSoftmax", {"x"}, {"y"}) + Outputs({"y"}));
  const Floats y = Results(*module, {{0, -20, 3, 3}})[0];
  EXPECT_NEAR(y[0] / -std::exp(-20), 1, 1e-6);
  EXPECT_NEAR(y[2], std::log(0.5), 1e-6);
}

TEST(OnnxTest, MultipliesAStackOfTransposedMatricesInAGemm) {
  const auto module = Read(Input("a", {"2", "2", "1"}) + Weight("b", Code::FLOAT, {2, 1}, "1, 10") +
                           Op("Gemm", {"a", "b"}, {"y"}, {"'transA' i: 1"}) + Outputs({"y"}));
  EXPECT_THAT(Results(*module, {{1, 2, 3, 4}})[0], ElementsAre(21, 43));
}

TEST(OnnxTest, ScattersMeansRoundedDown) {
  const auto module =
      Read(Input("x", {"2"}, Code::INT8) + Input("updates", {"2"}, Code::INT8) +
           Weight("at", Code::INT64, {2}, "1, -1") +
           Op("ScatterElements", {"x", "at", "updates"}, {"y"}, {"'reduction' s: 'mean'"}) +
           Outputs({"y"}));
  EXPECT_THAT(Results(*module, {{5, -100}, {-100, -101}})[0], ElementsAre(5, -101));
}

TEST(OnnxTest, CountsWordsAndPairsWithGaps) {
  const auto module = Read(Input("x", {"5"}, Code::INT32) +
                           Op("TfIdfVectorizer", {"x"}, {"y"},
                              {"'min_gram_length' i: 1", "'max_gram_length' i: 2",
                               "'max_skip_count' i: 1", "'pool_int64s' ints: [7, 7, 8]",
                               "'ngram_counts' ints: [0, 1]", "'ngram_indexes' ints: [2, 0]"}) +
                           Outputs({"y"}));
  EXPECT_THAT(Results(*module, {{7, 7, 8, 7, 1}})[0], ElementsAre(2, 0, 3));
}

TEST(OnnxTest, StaysChannelsLastThroughUpsamplingAndGroupNorm) {
  const auto module =
      Read(Input("x", {"1", "4", "3", "3"}) + Input("up", {"4", "4", "2", "2"}) +
           Input("w", {"4", "4", "1", "1"}) + Input("scale", {"2"}) +
           Weight("groups", Code::INT64, {3}, "0, 2, -1") +
           Op("ConvTranspose", {"x", "up"}, {"a"}, {"'strides' ints: [2, 2]"}) +
           Op("Reshape", {"a", "groups"}, {"b"}) +
           Op("InstanceNormalization", {"b", "scale", "scale"}, {"c"}) +
           Op("Shape", {"a"}, {"shape"}) + Op("Reshape", {"c", "shape"}, {"d"}) +
           Op("Conv", {"d", "w"}, {"e"}) + Op("GlobalMaxPool", {"e"}, {"y"}) + Outputs({"y"}));
  RunPasses(*module, {}, Pipeline().first(4));
  const auto moves_the_image = [](const Instruction* op) {
    return op->is(Opcode::kTranspose) && Product(op->dims()) == 4 * 6 * 6 &&
           op->dimensions().back() != op->rank() - 1;
  };
  EXPECT_EQ(std::ranges::count_if(module->entry()->PostOrder(), moves_the_image), 0);
}

TEST(OnnxTest, PoolsRegions) {
  const auto module = Read(
      Input("x", {"1", "1", "2", "4"}) + Input("boxes", {"1", "5"}) +
      Op("MaxRoiPool", {"x", "boxes"}, {"y"}, {"'pooled_shape' ints: [1, 2]"}) + Outputs({"y"}));
  EXPECT_THAT(Results(*module, {{9, 5, 1, 2, 9, 4, 3, 6}, {0, 1, 0, 3, 1}})[0], ElementsAre(5, 6));
}

TEST(OnnxTest, KeepsAQuantisedLayerInIntegers) {
  const auto module = Read(
      Input("x", {"1", "2"}, Code::UINT8) + Weight("half", Code::FLOAT, {}, "0.5") +
      Weight("zero", Code::UINT8, {}, "100") + Weight("w", Code::INT8, {2, 2}, "1, 2, -3, 1") +
      Weight("scales", Code::FLOAT, {2}, "0.25, 2") + Weight("bias", Code::FLOAT, {2}, "1, 0") +
      Op("DequantizeLinear", {"x", "half", "zero"}, {"a"}) +
      Op("DequantizeLinear", {"w", "scales"}, {"b"}, {"'axis' i: 0"}) +
      Op("Gemm", {"a", "b", "bias"}, {"c"}, {"'transB' i: 1"}) + Op("Relu", {"c"}, {"d"}) +
      Op("QuantizeLinear", {"d", "half", "zero"}, {"y"}) + Outputs({"y"}));
  for (const Instruction* op : module->entry()->PostOrder()) EXPECT_FALSE(IsFloat(op->type()));
  // The reals are (5, 3) before the layer, and (3.75, 0) after it.
  EXPECT_THAT(Results(*module, {{110, 106}})[0], ElementsAre(108, 100));
  EXPECT_THAT(module->inputs[0].scales, ElementsAre(0.5));
  EXPECT_THAT(module->outputs[0].zero_points, ElementsAre(100));
}

TEST(OnnxTest, KeepsOtherQuantisedOpsInIntegersWithinAStep) {
  const std::string constants =
      Weight("in", Code::FLOAT, {}, "0.03") + Weight("zero", Code::INT8, {}, "-7") +
      Weight("out", Code::FLOAT, {}, "0.02") + Weight("pads", Code::INT64, {6}, "0,0,2,0,1,0") +
      Weight("by", Code::FLOAT, {3}, "1, 1, 2") + Weight("last", Code::INT64, {1}, "-1") +
      Weight("w", Code::INT8, {2, 2, 3}, "1, -9, 3, 4, 20, -6, 7, 0, 2, -15, 5, 8") +
      Weight("scales", Code::FLOAT, {2}, "0.02, 0.05");
  const Floats stored = {-128, -50, -7, 0, 33, 60, 90, 127};
  Floats reals;
  for (const double level : stored) reals.push_back((level + 7) * 0.03);
  for (const std::string& ops : {
           Op("Sigmoid", {"a"}, {"gate"}) + Op("Mul", {"a", "gate"}, {"b"}),
           Op("HardSwish", {"a"}, {"b"}),
           Op("Softmax", {"a"}, {"b"}, {"'axis' i: 1"}),
           Op("LogSoftmax", {"a"}, {"b"}),
           Op("Pad", {"a", "pads"}, {"b"}),
           Op("Resize", {"a", "", "by"}, {"b"}),
           Op("ReduceMean", {"a", "last"}, {"b"}),
           Op("Split", {"a"}, {"first", "b"}, {"'axis' i: 2"}),
           Op("DequantizeLinear", {"w", "scales"}, {"kernel"}) +
               Op("ConvTranspose", {"a", "kernel"}, {"b"}, {"'strides' ints: 2"}),
       }) {
    const std::string rest =
        ops + Op("QuantizeLinear", {"b", "out", "zero"}, {"y"}) + Outputs({"y"});
    const auto module = Read(Input("x", {"1", "2", "4"}, Code::INT8) + constants +
                             Op("DequantizeLinear", {"x", "in", "zero"}, {"a"}) + rest);
    const auto in_floats = Read(Input("a", {"1", "2", "4"}) + constants + rest);
    EXPECT_THAT(Results(*module, {stored})[0],
                Pointwise(DoubleNear(1), Results(*in_floats, {reals})[0]))
        << ops;
    for (const Instruction* op : module->entry()->PostOrder())
      EXPECT_FALSE(IsFloat(op->type())) << ops;
  }
}

TEST(OnnxTest, GivesZerosAScaleOfOne) {
  const auto module = Read(Input("x", {"2"}) + Op("DynamicQuantizeLinear", {"x"}, {"y", "scale"}) +
                           Outputs({"y", "scale"}));
  EXPECT_THAT(Results(*module, {{0, 0}}), ElementsAre(ElementsAre(0, 0), ElementsAre(1)));
}

TEST(OnnxTest, MultipliesByPackedBlocksOfWeights) {
  // The numbers are 1 to 6, less 1 in the first block of four and 2 in the second.
  const auto module =
      Read(Input("x", {"1", "6"}) + Weight("w", Code::UINT8, {1, 2, 2}, "0x21, 0x43, 0x65, 0xff") +
           Weight("scales", Code::FLOAT, {2}, "1, 10") + Weight("zeros", Code::UINT8, {1}, "0x21") +
           Op("com.microsoft.MatMulNBits", {"x", "w", "scales", "zeros"}, {"y"},
              {"'K' i: 6", "'N' i: 1", "'block_size' i: 4"}) +
           Outputs({"y"}));
  EXPECT_THAT(Results(*module, {{1, 2, 3, 4, 5, 6}})[0], ElementsAre(2 + 6 + 12 + 150 + 240));
}

TEST(OnnxTest, ReadsExternalDataOnlyInsideTheFolder) {
  const Workspace workspace;
  std::filesystem::create_directory("model");
  Workspace::Write("model/data", "abcd");
  Workspace::Write("other", "wxyz");
  std::filesystem::create_symlink("../other", "model/link");
  const auto read = [](const std::string& location, int offset = 1) {
    Workspace::Write(
        "model/m.onnx",
        Serialize(Cat("initializer { name: 'w' data_type: 2 dims: 2 data_location: EXTERNAL ",
                      "external_data { key: 'location' value: '", location, "' } ",
                      "external_data { key: 'offset' value: '", offset, "' } } ", Outputs({"w"}))));
    return ReadModule("model/m.onnx");
  };
  EXPECT_THAT(Results(*read("data"), {})[0], ElementsAre('b', 'c'));
  ASSERT_EQ(Workspace::Graphc({"compile", "model/m.onnx", "--depfile", "m.d"}).status, 0);
  EXPECT_THAT(Workspace::Read("m.d"), HasSubstr("model/data"));
  EXPECT_THAT(ErrorFrom([&] { read("data", 3); }), HasSubstr("past the end"));
  for (const std::string& location :
       Names{"../other", "link", std::filesystem::absolute("other")}) {
    EXPECT_THAT(ErrorFrom([&] { read(location); }), HasSubstr("outside the model's folder"));
  }
}

TEST(OnnxTest, RoundsTheStepsOfAnF16SoftmaxWithoutOverflow) {
  const auto softmax = [](const Floats& x) {
    const auto module = Read(Input("x", {Cat(x.size())}, Code::FLOAT16) +
                             Op("Softmax", {"x"}, {"y"}) + Outputs({"y"}));
    return Results(*module, {x})[0][0];
  };
  // The sum, 1 + exp(-8), rounds to 1. Unrounded, the result would be the f16 below 1.
  EXPECT_EQ(softmax({0, -8}), 1);
  EXPECT_EQ(softmax(Floats(1 << 16, 0)), 0x1p-16);
}

TEST(OnnxTest, RefusesDamagedFiles) {
  const std::string whole =
      Serialize(Input("x", {"1", "1", "4"}) + Weight("w", Code::FLOAT, {1, 1, 2}, "1, 2") +
                Op("Conv", {"x", "w"}, {"c"}, {"'strides' ints: 2", "'pads' ints: [1, 1]"}) +
                Op("Softmax", {"c"}, {"y"}, {"'axis' i: 2"}) + Outputs({"y"}));
  const auto outcome = [](const std::string& bytes) {
    return ErrorFrom([&] { ParseOnnx(MakeSource("m.onnx", bytes)); });
  };
  ASSERT_EQ(outcome(whole), "no error");
  for (size_t i = 0; i < whole.size(); ++i) {
    EXPECT_THAT(outcome(whole.substr(0, i)), HasSubstr("cut short"));
    for (const char byte : {'\0', '\3', '\177', '\377'}) {
      std::string damaged = whole;
      damaged[i] = byte;
      EXPECT_THAT(outcome(damaged),
                  testing::AnyOf("no error", testing::StartsWith("m.onnx: error")));
    }
  }
}

TEST(OnnxTest, RefusesATransposedConvolutionToAnImpossibleExtent) {
  for (const char* attribute : {"'output_shape' ints: -9223372036854775808",
                                "'output_padding' ints: 9223372036854775807"}) {
    EXPECT_THAT(ErrorOf(Input("x", {"1", "1", "3"}) + Input("w", {"1", "1", "3"}) +
                        Op("ConvTranspose", {"x", "w"}, {"y"}, {attribute}) + Outputs({"y"})),
                HasSubstr("does not suit"));
  }
}

}  // namespace
}  // namespace graphc::onnx
