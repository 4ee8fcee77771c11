#include "archive/format/foreign_tar_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "archive/format/pax_records.h"
#include "base/error.h"
#include "base/zeros.h"

namespace barge::archive {
namespace {

using Dialect = ForeignTarHeader::Dialect;

constexpr std::size_t largest_extension_bytes = 64 * base::mebibyte;

// Where a block lists the ranges of a sparse file, each as two numbers.
struct SparseLayout {
  static constexpr std::size_t number_bytes = 12;

  std::size_t first_range_offset;
  std::size_t range_count;
  ustar::Field is_continued;
  ustar::Field file_size;
};

constexpr SparseLayout gnu_layout{386, 4, {482, 1}, {483, 12}};
constexpr SparseLayout star_layout{356, 4, {355, 1}, {452, 12}};
constexpr SparseLayout continuation_layout{0, 21, {504, 1}};
// Only star's older headers list ranges in the header itself, and only they have a digit here.
constexpr ustar::Field star_first_range_digit{366, 1};

// Returns whether the list continues in another block.
bool add_ranges(const ForeignTarHeader& block, const SparseLayout& layout,
                ForeignTarMember& member) {
  constexpr auto width = SparseLayout::number_bytes;
  for (std::size_t i = 0; i < layout.range_count; ++i) {
    const ustar::Field offset{layout.first_range_offset + 2 * width * i, width};
    const ustar::Field length{offset.offset + width, width};
    if (block.text(length).empty()) return false;
    add_decoded_extent(member.extents, {block.size(offset), block.size(length)}, member.entry.size);
  }
  return !block.text(layout.is_continued).empty();
}

[[noreturn]] void refuse_later_volume() {
  base::throw_damaged("it is a later volume of a multi-volume set, which only tar -M can read");
}

std::string up_to_nul(const std::string& text) { return text.substr(0, text.find('\0')); }

}  // namespace

ForeignTarReader::ForeignTarReader(base::BufferedInput& input) : input_(input) {
  const auto start = input_.peek(ustar::block_bytes);
  if (start.empty()) base::throw_damaged("it is empty");
  if (ForeignTarHeader::is_at_start_of(start)) return;
  if (start.size() < ustar::block_bytes || !ForeignTarHeader(start).is_zeros())
    base::throw_damaged("it does not start like a tar or fast-archiver archive");
}

std::optional<ForeignTarMember> ForeignTarReader::next() {
  TarExtensions extensions;
  for (bool needs_member = false;;) {
    skip_to(next_header_position_);
    const auto header = read_block();
    if (header.is_zeros()) {
      if (needs_member) base::throw_damaged("a block of zeros stands where a tar header belongs");
      read_to_end();
      return std::nullopt;
    }
    if (!header.matches_checksum()) base::throw_damaged("a tar header does not match its checksum");
    needs_member = header.type_flag() != 'V' && (needs_member || header.type_flag() != 'g');
    switch (header.type_flag()) {
      case 'L':
        extensions.long_path = up_to_nul(read_extension(header));
        break;
      case 'K':
        extensions.long_link_target = up_to_nul(read_extension(header));
        break;
      case 'x':
      case 'X':  // Solaris's extended header.
        extensions.records = read_extension(header);
        break;
      case 'g':
        read_global_records(header);
        break;
      case 'V':  // The label of the archive.
        read_extension(header);
        extensions = {};
        break;
      case 'M':
        refuse_later_volume();
      default:
        return read_member(header, extensions);
    }
  }
}

base::Bytes ForeignTarReader::read(base::Buffer& buffer, std::size_t count) {
  return input_.read_into(buffer, count);
}

ForeignTarHeader ForeignTarReader::read_block() {
  const auto bytes = input_.peek(ustar::block_bytes);
  if (bytes.size() < ustar::block_bytes) base::throw_damaged("it is cut short");
  input_.skip(ustar::block_bytes);
  return ForeignTarHeader(bytes);
}

std::string ForeignTarReader::read_extension(const ForeignTarHeader& header) {
  const auto size = header.size(ustar::size);
  if (size > largest_extension_bytes) {
    base::throw_damaged(fmt::format("an extended header of {} bytes is past the limit of {}", size,
                                    largest_extension_bytes));
  }
  next_header_position_ = input_.position() + base::round_up(size, ustar::block_bytes);
  base::Buffer text;
  return std::string(base::as_text(input_.read_into(text, size)));
}

// As in GNU tar, the new records replace all earlier global records.
void ForeignTarReader::read_global_records(const ForeignTarHeader& header) {
  global_records_ = read_extension(header);
  for (std::string_view rest = global_records_; !rest.empty() && rest.front() != '\0';)
    if (take_pax_record(rest).key == "GNU.volume.filename") refuse_later_volume();
}

ForeignTarMember ForeignTarReader::read_member(const ForeignTarHeader& header,
                                               const TarExtensions& extensions) {
  ForeignTarMember member(header, extensions, global_records_);
  auto data_position = input_.position();
  if (header.type_flag() == 'S') {
    read_map_in_headers(header, member);
    // star counts the continuation blocks of the map as data, and GNU tar does not.
    if (header.dialect() == Dialect::gnu) data_position = input_.position();
  } else if (member.data_starts_with_map) {
    read_map_in_data(member);
  }
  auto needed_bytes = input_.position() - data_position;
  for (const auto extent : member.extents) needed_bytes += extent.length;
  if (member.entry.type == EntryType::file && needed_bytes != member.stored_bytes) {
    base::throw_damaged(fmt::format("the sparse map of {} does not match the size of its data",
                                    base::quote(member.entry.path.text())));
  }
  next_header_position_ = data_position + base::round_up(member.stored_bytes, ustar::block_bytes);
  return member;
}

void ForeignTarReader::read_map_in_headers(const ForeignTarHeader& header,
                                           ForeignTarMember& member) {
  const bool is_star = header.dialect() == Dialect::star;
  if (!is_star && header.dialect() != Dialect::gnu) {
    base::throw_damaged(fmt::format("{} is a sparse file in neither GNU tar's nor xstar's format",
                                    base::quote(member.entry.path.text())));
  }
  const auto& layout = is_star ? star_layout : gnu_layout;
  member.entry.size = header.size(layout.file_size);
  member.extents.clear();
  const bool lists_none = is_star && (!header.text(ustar::prefix).empty() ||
                                      header.text(star_first_range_digit).empty());
  for (bool has_more = lists_none || add_ranges(header, layout, member); has_more;)
    has_more = add_ranges(read_block(), continuation_layout, member);
}

void ForeignTarReader::read_map_in_data(ForeignTarMember& member) {
  const auto next_number = [&] {
    constexpr std::size_t longest_line_bytes = 32;
    auto text = base::as_text(input_.peek(longest_line_bytes)).substr(0, longest_line_bytes);
    const auto digits = take_until(text, '\n');
    input_.skip(digits.size() + 1);
    return parse_tar_number<std::uint64_t>(digits);
  };
  for (auto count = next_number(); count > 0; --count)
    add_decoded_extent(member.extents, {next_number(), next_number()}, member.entry.size);
  skip_to(base::round_up(input_.position(), ustar::block_bytes));
}

void ForeignTarReader::skip_to(std::uint64_t position) {
  while (input_.position() < position) {
    const auto available = input_.peek(1).size();
    if (available == 0) base::throw_damaged("it is cut short");
    input_.skip(std::min<std::uint64_t>(available, position - input_.position()));
  }
}

// Checks that only zeros follow. GNU tar stops at the first block of zeros, and so accepts an
// archive as complete when a fault has zeroed a part of it.
void ForeignTarReader::read_to_end() {
  for (auto rest = input_.peek(1); !rest.empty(); rest = input_.peek(1)) {
    if (!base::is_zeros(rest)) base::throw_damaged("more data follows a block of zeros");
    input_.skip(rest.size());
  }
  constexpr std::uint64_t usual_record_bytes = 20 * ustar::block_bytes;
  const auto length = input_.position();
  if (next_header_position_ == 0 && length != ustar::end_bytes && length != usual_record_bytes)
    base::throw_damaged("it holds nothing but zeros");
}

}  // namespace barge::archive
