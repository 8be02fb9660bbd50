#include "codegen/machine.h"

#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/AArch64TargetParser.h>
#include <llvm/TargetParser/ARMTargetParser.h>
#include <llvm/TargetParser/Host.h>
#include <unistd.h>

#include <algorithm>

#include "ir/error.h"
#include "ir/suggest.h"
#include "ir/text.h"

namespace graphc {
namespace {

using llvm::Triple;

// The vector unit that a feature brings. An architecture's first match counts.
struct VectorUnit {
  Arch arch;
  std::string_view feature;  // Empty for the fallback.
  int bytes, registers;
  std::string_view fma_feature;  // Empty if there is never an FMA.
  bool has_masked_memory;
};

constexpr VectorUnit kVectorUnits[] = {
    {Arch::kX86_64, "avx512f", 64, 32, "fma", true},
    {Arch::kX86_64, "avx", 32, 16, "fma", true},
    {Arch::kX86_64, "", 16, 16, "", false},
    {Arch::kAArch64, "neon", 16, 32, "neon", false},
    {Arch::kAArch64, "", 0, 32, "fp-armv8", false},
    {Arch::kArm, "neon", 16, 16, "vfp4", false},
    {Arch::kArm, "mve.fp", 16, 8, "mve.fp", true},
    {Arch::kArm, "vfp2sp", 0, 32, "vfp4d16sp", false},
    {Arch::kArm, "", 0, 8, "", false},
    {Arch::kRiscV, "zve32f", 4, 32, "zve32f", true},  // Widened by the zvl features.
    {Arch::kRiscV, "f", 0, 32, "f", false},
    {Arch::kRiscV, "", 0, 16, "", false},
    {Arch::kWasm, "simd128", 16, 16, "", false},
    {Arch::kWasm, "", 0, 16, "", false},
};

// How the features start whose instructions generated code may hold. CPUs also differ in tuning
// flags and system instructions, which do not stop one from running another's code.
constexpr std::string_view kInstructionSets[] = {
    "sse3",   "ssse3", "sse4",    "avx", "fma", "f16c", "bmi",     "gfni",     "lzcnt",
    "popcnt", "movbe", "xop",     "tbm", "ndd", "egpr", "neon",    "bf16",     "i8mm",
    "sve",    "rdm",   "fp16fml", "vfp", "zve", "zb",   "dotprod", "fullfp16",
};

const llvm::Target& BackEnd(const Triple& triple) {
  [[maybe_unused]] static const bool initialized = [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargets();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllAsmPrinters();
    llvm::InitializeAllAsmParsers();
    return true;
  }();
  std::string problem;
  const llvm::Target* back_end = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (back_end == nullptr) {
    throw Error(Cat("this build of LLVM cannot compile for '", triple.str(), "'"), problem);
  }
  return *back_end;
}

Arch ArchOf(const Triple& triple) {
  switch (triple.getArch()) {
    case Triple::x86_64:
      return Arch::kX86_64;
    case Triple::aarch64:
      return Arch::kAArch64;
    case Triple::arm:
    case Triple::thumb:
      return Arch::kArm;
    case Triple::riscv32:
    case Triple::riscv64:
      return Arch::kRiscV;
    case Triple::wasm32:
      return Arch::kWasm;
    default:
      throw Error(Cat("unsupported architecture '", triple.getArchName().str(), "' in the triple"),
                  SuggestNearest(triple.getArchName(), {"x86_64", "aarch64", "armv7", "thumbv7em",
                                                        "riscv32", "riscv64", "wasm32"}));
  }
}

// "arm-none-eabi" leaves the architecture's version, and so Thumb mode, to the cpu.
void CompleteArmTriple(Triple& triple, const std::string& cpu) {
  const llvm::ARM::ArchKind kind = llvm::ARM::parseCPUArch(cpu);
  if (kind == llvm::ARM::ArchKind::INVALID) return;
  const std::string version = llvm::ARM::getSubArch(kind).str();
  const bool thumb_only = llvm::ARM::parseArchProfile(version) == llvm::ARM::ProfileKind::M;
  if (triple.getSubArch() == Triple::NoSubArch || (thumb_only && !triple.isThumb())) {
    triple.setArchName((thumb_only || triple.isThumb() ? "thumb" : "arm") + version);
  }
}

std::string BaselineCpu(const Triple& triple) {
  if (triple.isX86()) return "x86-64";
  if (triple.isRISCV()) return triple.isRISCV64() ? "generic-rv64" : "generic-rv32";
  return "generic";
}

// The back end's tables leave NEON out of the ARMv7 cores. Clang and GCC count on it, as this does.
bool NamesArmCpuWithNeon(const Target& target) {
  const llvm::ARM::ArchKind kind = llvm::ARM::parseCPUArch(target.cpu);
  return target.arch == Arch::kArm && kind != llvm::ARM::ArchKind::INVALID &&
         llvm::ARM::getFPUNeonSupportLevel(llvm::ARM::getDefaultFPU(target.cpu, kind)) !=
             llvm::ARM::NeonSupportLevel::None;
}

// LLVM's feature string: what the platform promises, then the target's own, then our choices.
std::string FeatureString(const Target& target) {
  const Triple triple(target.triple);
  std::vector<std::string> features;
  if (triple.isRISCV() && triple.isOSLinux()) features = {"+m", "+a", "+f", "+d", "+c"};
  if (NamesArmCpuWithNeon(target)) features = {"+neon"};
  features.insert(features.end(), target.features.begin(), target.features.end());
  // Kernels are tiled for whole registers, whatever the cpu's tuning prefers. LLVM blends bytes
  // with
  // SSE4a's insertq, which has no AVX form, and among AVX code took hundreds of cycles on Zen 3.
  if (target.arch == Arch::kX86_64) features.emplace_back("-prefer-256-bit,-sse4a");
  if (target.arch == Arch::kArm && target.float_abi == FloatAbi::kSoft) {
    features.emplace_back("+soft-float,-fpregs");
  }
  return Join(features, ",");
}

std::unique_ptr<llvm::MCSubtargetInfo> Subtarget(const Triple& triple, const std::string& cpu,
                                                 const std::string& features) {
  return std::unique_ptr<llvm::MCSubtargetInfo>(
      BackEnd(triple).createMCSubtargetInfo(triple, cpu, features));
}

template <typename Table>
std::vector<std::string> KeysOf(const Table& table) {
  std::vector<std::string> keys;
  for (const auto& row : table) keys.emplace_back(row.Key);
  return keys;
}

void CheckCpuAndFeatures(const Triple& triple, Target& target) {
  const auto baseline = Subtarget(triple, BaselineCpu(triple), "");
  const auto check = [&](std::string_view what, llvm::StringRef name,
                         const std::vector<std::string>& known) {
    if (llvm::is_contained(known, name)) return;
    throw Error(Cat("unknown ", what, " '", name.str(), "' for ", triple.getArchName().str()),
                SuggestNearest(name, known));
  };
  check("cpu", triple.isAArch64() ? llvm::AArch64::resolveCPUAlias(target.cpu) : target.cpu,
        KeysOf(baseline->getAllProcessorDescriptions()));
  const std::vector<std::string> known = KeysOf(baseline->getAllProcessorFeatures());
  for (std::string& feature : target.features) {
    if (!feature.starts_with('+') && !feature.starts_with('-')) feature.insert(0, "+");
    check("feature", llvm::StringRef(feature).drop_front(), known);
  }
}

// LLVM would abort on each of these, or write code that cannot work.
void CheckCombination(const Triple& triple, const Target& target) {
  const auto require = [&](std::string_view feature, std::string_view who) {
    if (target.Has(feature)) return;
    throw Error(Cat(who, " needs the feature '", feature, "', which cpu '", target.cpu,
                    "' with these features lacks"));
  };
  if (triple.isX86() || triple.isRISCV()) {
    require(triple.isArch64Bit() ? "64bit" : "32bit", triple.getArchName());
  }
  if (triple.isX86()) require("sse2", "x86_64");
  if (triple.isAArch64()) require("fp-armv8", "aarch64");
  const bool has_float_abis = target.arch == Arch::kArm || target.arch == Arch::kRiscV;
  if (!has_float_abis && target.float_abi != FloatAbi::kDefault) {
    throw Error(Cat(triple.getArchName().str(), " has only one float ABI"), "remove float_abi");
  }
  const bool hard_by_default = target.arch == Arch::kArm && triple.isHardFloatABI();
  if (target.float_abi == FloatAbi::kHard ||
      (target.float_abi == FloatAbi::kDefault && hard_by_default)) {
    require(target.arch == Arch::kArm ? "fpregs" : "f", "the hard float ABI");
  }
}

void DescribeVectorUnit(Target& target) {
  const VectorUnit& unit = *std::ranges::find_if(kVectorUnits, [&](const VectorUnit& row) {
    return row.arch == target.arch && (row.feature.empty() || target.Has(row.feature));
  });
  target.vector_bytes = unit.bytes;
  target.vector_registers = unit.registers;
  target.has_fma = target.Has(unit.fma_feature);
  target.has_masked_memory = unit.has_masked_memory;
  constexpr int kMaxVectorBytes = 64;
  while (target.vector_bytes != 0 && target.vector_bytes < kMaxVectorBytes &&
         target.Has(Cat("zvl", target.vector_bytes * 16, "b"))) {
    target.vector_bytes *= 2;
  }
}

std::string RiscVAbi(const Target& target) {
  const std::string integers = target.pointer_bytes == 8 ? "lp64" : "ilp32";
  if (target.Has("e")) return integers + "e";
  if (target.float_abi == FloatAbi::kSoft || target.float_abi == FloatAbi::kSoftFp) return integers;
  return integers + (target.Has("d") ? "d" : target.Has("f") ? "f" : "");
}

void ReadHostCaches([[maybe_unused]] Target& target) {
#ifdef _SC_LEVEL1_DCACHE_SIZE
  if (const int64_t bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0) target.l1_bytes = bytes;
  if (const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) target.l2_bytes = bytes;
#endif
}

Target DetectHost() {
  Target target;
  target.triple = llvm::sys::getProcessTriple();
  target.cpu = llvm::sys::getHostCPUName();
  if (target.cpu == "generic") target.cpu.clear();
  ReadHostCaches(target);
  ResolveTarget(target);

  // A virtual machine may hide some of its cpu's features, and a new cpu may add some.
  const auto known =
      KeysOf(Subtarget(Triple(target.triple), target.cpu, "")->getAllProcessorFeatures());
  for (const auto& [name, present] : llvm::sys::getHostCPUFeatures()) {
    if (present != target.Has(name) && llvm::is_contained(known, name)) {
      target.features.push_back((present ? "+" : "-") + name.str());
    }
  }
  std::ranges::sort(target.features);  // Removals come last, and so win.
  ResolveTarget(target);
  return target;
}

}  // namespace

void ResolveTarget(Target& target) {
  Triple triple(Triple::normalize(target.triple));
  target.arch = ArchOf(triple);
  if (target.arch == Arch::kArm) CompleteArmTriple(triple, target.cpu);
  target.triple = triple.str();
  target.pointer_bytes = triple.isArch64Bit() ? 8 : 4;
  if (target.cpu.empty()) target.cpu = BaselineCpu(triple);
  CheckCpuAndFeatures(triple, target);

  const auto enabled =
      KeysOf(Subtarget(triple, target.cpu, FeatureString(target))->getEnabledProcessorFeatures());
  target.enabled_features = {enabled.begin(), enabled.end()};
  CheckCombination(triple, target);
  DescribeVectorUnit(target);
}

Target HostTarget() {
  static const Target host = DetectHost();
  return host;
}

std::optional<std::string> WhyHostCannotRun(const Target& target) {
  const Target host = HostTarget();
  const Triple ours(host.triple), theirs(target.triple);
  if (host.arch != target.arch || host.pointer_bytes != target.pointer_bytes ||
      ours.getOS() != theirs.getOS() || ours.isAndroid() != theirs.isAndroid()) {
    return Cat("it is ", host.triple);
  }
  for (const std::string& feature : target.enabled_features) {
    const auto starts_it = [&](std::string_view start) { return feature.starts_with(start); };
    if (!host.Has(feature) && std::ranges::any_of(kInstructionSets, starts_it)) {
      return Cat("it lacks ", feature);
    }
  }
  return std::nullopt;
}

std::unique_ptr<llvm::TargetMachine> CreateTargetMachine(const Target& target) {
  const Triple triple(target.triple);
  llvm::TargetOptions options;
  options.FunctionSections = options.DataSections = true;
  options.AllowFPOpFusion = llvm::FPOpFusion::Standard;
  if (target.float_abi != FloatAbi::kDefault) {
    options.FloatABIType =
        target.float_abi == FloatAbi::kHard ? llvm::FloatABI::Hard : llvm::FloatABI::Soft;
  }
  if (target.arch == Arch::kRiscV) options.MCOptions.ABIName = RiscVAbi(target);
  return std::unique_ptr<llvm::TargetMachine>(BackEnd(triple).createTargetMachine(
      triple, target.cpu, FeatureString(target), options,
      target.position_independent ? llvm::Reloc::PIC_ : llvm::Reloc::Static, std::nullopt,
      llvm::CodeGenOptLevel::Default));
}

}  // namespace graphc
