#include "tests/fuzz/fuzzer.h"

#include <algorithm>
#include <cstdint>

namespace graphc {

int64_t AnotherNumber(int64_t number, Dice& dice) {
  if (!dice.OneIn(3)) return dice.Between(-2, 8);
  const uint64_t edge = dice.OneOf<uint64_t>({1, 1, UINT64_MAX})
                        << dice.OneOf({7, 16, 30, 31, 32, 62, 63});
  return static_cast<int64_t>((dice.OneIn(2) ? edge : number) + dice.Between(-1, 1));
}

}  // namespace graphc

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  graphc::Dice dice(seed);
  std::string contents(data, data + size);
  if (dice.OneIn(4) || !graphc::Mutate(contents, dice) || contents.size() > max_size) {
    return LLVMFuzzerMutate(data, size, max_size);
  }
  std::ranges::copy(contents, data);
  return contents.size();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // Not a copy, so that ASan sees a read of even one byte past the end.
  const std::string_view contents(reinterpret_cast<const char*>(data), size);
  try {
    graphc::Read(
        std::make_shared<graphc::SourceFile>(graphc::SourceFile{GRAPHC_FUZZED_FILE, contents}));
  } catch (const graphc::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
  return 0;
}
