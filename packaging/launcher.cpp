// bin/barge of the tarball, the RPM and the image. It runs lib/barge/barge with the loader and the
// libraries in that directory, wherever the tree has been put.
//
// A program can name its loader only by an absolute path. Executing the loader would change
// /proc/self/exe, from which restore_command is written, and what ps shows. So this program maps
// the loader as the kernel would, and jumps to it. It leaves the environment alone, so that child
// processes use the host's libraries.

#include <alloca.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>

namespace {

using Word = std::uintptr_t;
using Path = std::array<char, PATH_MAX + 32>;

[[noreturn]] void fail(const char* path) {
  ::dprintf(STDERR_FILENO,
            "barge: cannot load '%s': %m\n"
            "hint: keep bin/barge and lib/barge together as they were unpacked, and put only a "
            "symbolic link elsewhere\n",
            path);
  ::_exit(1);
}

Path find_bundled(const char* name) {
  const auto* const started_as = reinterpret_cast<const char*>(::getauxval(AT_EXECFN));
  Path own{};
  if (::realpath(started_as, own.data()) == nullptr) fail(started_as);
  const auto directory_bytes = static_cast<int>(std::strrchr(own.data(), '/') - own.data());
  Path path{};
  (void)std::snprintf(path.data(), path.size(), "%.*s/../lib/barge/%s", directory_bytes, own.data(),
                      name);
  if (::access(path.data(), R_OK) != 0) fail(path.data());
  return path;
}

bool map_segment(int file, const Elf64_Phdr& segment, char* base) {
  const auto page = ::getauxval(AT_PAGESZ);
  const auto lead = segment.p_vaddr % page;
  char* const start = base + segment.p_vaddr - lead;
  const auto file_bytes = lead + segment.p_filesz;
  const int access = PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                     ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
  if (::mmap(start, file_bytes, access, MAP_PRIVATE | MAP_FIXED, file,
             static_cast<off_t>(segment.p_offset - lead)) == MAP_FAILED)
    return false;
  if (segment.p_memsz > segment.p_filesz) std::memset(start + file_bytes, 0, -file_bytes % page);
  return true;
}

// Returns the loader's header, which is at the start of its mapping.
const Elf64_Ehdr& map_loader(const char* path) {
  const int file = ::open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) fail(path);
  struct {
    Elf64_Ehdr header;
    std::array<Elf64_Phdr, 32> segments;
  } head{};
  errno = ENOEXEC;
  if (::read(file, &head, sizeof head) != sizeof head || std::memcmp(&head, ELFMAG, SELFMAG) != 0 ||
      head.header.e_phoff != sizeof head.header || head.header.e_phnum > head.segments.size())
    fail(path);
  const auto segments = std::span(head.segments).first(head.header.e_phnum);
  std::size_t bytes = 0;
  for (const auto& segment : segments) bytes = std::max(bytes, segment.p_vaddr + segment.p_memsz);
  // The pages that no part of the file replaces are the loader's zeroed data.
  void* const base =
      ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) fail(path);
  for (const auto& segment : segments) {
    if (segment.p_type == PT_LOAD && !map_segment(file, segment, static_cast<char*>(base)))
      fail(path);
  }
  ::close(file);
  return *static_cast<const Elf64_Ehdr*>(base);
}

[[noreturn]] void jump(Word entry, Word* stack) {
#if defined(__x86_64__)
  asm volatile("mov %0, %%rsp; jmp *%1" : : "r"(stack), "r"(entry) : "memory");
#elif defined(__aarch64__)
  asm volatile("mov sp, %0; br %1" : : "r"(stack), "r"(entry) : "memory");
#else
#error "the launcher is written for x86-64 and arm64"
#endif
  __builtin_unreachable();
}

}  // namespace

int main(int count, char** arguments, char** environment) {
  const auto loader_path = find_bundled("ld.so");
  const auto program = find_bundled("barge");
  const auto& loader = map_loader(loader_path.data());
  const auto base = reinterpret_cast<Word>(&loader);

  // The kernel's stack has the arguments, the environment and the auxiliary vector in a row.
  while (*environment != nullptr) ++environment;
  auto* fact = reinterpret_cast<Elf64_auxv_t*>(environment + 1);
  for (; fact->a_type != AT_NULL; ++fact) {
    if (fact->a_type == AT_ENTRY) fact->a_un.a_val = base + loader.e_entry;
    if (fact->a_type == AT_PHDR) fact->a_un.a_val = base + loader.e_phoff;
    if (fact->a_type == AT_PHNUM) fact->a_un.a_val = loader.e_phnum;
  }
  const std::span rest(reinterpret_cast<Word*>(arguments + 1), reinterpret_cast<Word*>(fact + 1));

  const std::array<const char*, 6> command{loader_path.data(), "--library-path", "$ORIGIN",
                                           "--argv0",          arguments[0],     program.data()};
  auto* const stack = static_cast<Word*>(alloca(sizeof(Word) + sizeof command + rest.size_bytes()));
  stack[0] = command.size() + static_cast<Word>(count) - 1;
  std::memcpy(stack + 1, command.data(), sizeof command);
  std::ranges::copy(rest, stack + 1 + command.size());
  jump(base + loader.e_entry, stack);
}
