#include "aot/output_files.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/Signals.h>
#include <llvm/Support/raw_ostream.h>

#include <list>

#include "aot/signals_blocked.h"
#include "ir/error.h"
#include "ir/text.h"

namespace graphc {
namespace {

namespace fs = llvm::sys::fs;

// A file under a temporary name, which is removed on an exception or a signal.
class StagedFile {
 public:
  explicit StagedFile(std::string path) : path_(std::move(path)) {}
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile() {
    if (temporary_.empty()) return;
    std::ignore = fs::remove(temporary_);
    llvm::sys::DontRemoveFileOnSignal(temporary_);
  }

  void Write(std::string_view contents) {
    const llvm::StringRef folder = llvm::sys::path::parent_path(path_);
    if (!folder.empty()) Check(fs::create_directories(folder, true, fs::all_all));
    // Found now, this cannot stop the renames half way.
    if (fs::is_directory(path_)) Check(std::make_error_code(std::errc::is_a_directory));

    // A rename would put a file in place of a device, a pipe or a link, such as /dev/stdout.
    std::error_code error;
    if (fs::exists(path_) && !fs::is_regular_file(path_)) {
      llvm::raw_fd_ostream stream(path_, error, fs::CD_OpenExisting);
      Check(error);
      return Fill(stream, contents);
    }
    if (llvm::SmallString<128> real; fs::is_symlink_file(path_) && !fs::real_path(path_, real)) {
      path_ = real.str();
    }

    // Not LLVM's createUniqueFile, which would also replace each '%' of the user's path.
    const std::string temporary = Cat(path_, ".", llvm::sys::Process::GetRandomNumber(), ".tmp");
    llvm::raw_fd_ostream stream(temporary, error, fs::CD_CreateNew);
    Check(error);
    temporary_ = temporary;
    llvm::sys::RemoveFileOnSignal(temporary_);
    Fill(stream, contents);
  }

  void Commit() const {
    if (!temporary_.empty()) Check(fs::rename(temporary_, path_));
  }

 private:
  void Fill(llvm::raw_fd_ostream& stream, std::string_view contents) const {
    stream << contents;
    stream.close();
    const std::error_code error = stream.error();
    stream.clear_error();
    Check(error);
  }

  void Check(std::error_code error) const {
    if (error) throw Error(Cat("cannot write '", path_, "': ", error.message()));
  }

  std::string path_, temporary_;
};

}  // namespace

void WriteFiles(const std::vector<OutputFile>& files) {
  std::list<StagedFile> staged;
  for (const OutputFile& file : files) staged.emplace_back(file.path).Write(file.contents);
  const SignalsBlocked blocked;  // An interrupt waits for the last rename.
  for (const StagedFile& file : staged) file.Commit();
}

std::string JoinPath(std::string_view folder, std::string_view name) {
  llvm::SmallString<128> path(folder);
  llvm::sys::path::append(path, name);
  return path.str().str();
}

}  // namespace graphc
