// What the fuzzers share. Each links one Read() and one Mutate().
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "ir/error.h"
#include "tests/support/dice.h"

namespace graphc {

// Anything but a result or an Error is a finding.
void Read(const std::shared_ptr<const SourceFile>& file);

// Makes a small change that keeps the file's structure, and so gets past its syntax. Returns false
// if it finds nothing to change.
bool Mutate(std::string& contents, Dice& dice);

// A neighbour of `number`, a small number, or one at the edge of a type's range.
int64_t AnotherNumber(int64_t number, Dice& dice);

template <typename Items>
auto& AnyOf(Items& items, Dice& dice) {
  return items[dice.Between(0, std::ssize(items) - 1)];
}

}  // namespace graphc
