#include "device/files.hpp"

#include <sys/resource.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "device/kernel_cache.hpp"
#include "support.hpp"

namespace cyoffload::device {
namespace {

namespace fs = std::filesystem;
using testing::ScopedVariable;

struct Files : ::testing::Test {
  testing::TemporaryFolder folder;
  fs::path file = folder.path / "new" / "folders" / "file";
};

TEST_F(Files, AreReadBackAndPrivate) {
  const std::string contents("a\0b", 3);
  ASSERT_TRUE(write_checked(file, contents));
  EXPECT_EQ(read_checked(file), contents);
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(fs::status(folder.path / "new").permissions(), fs::perms::owner_all);
}

TEST_F(Files, AreIgnoredIfDamagedOrOpenToOthers) {
  for (const int size : {0, 5, 20, 100}) {
    write_checked(file, "some contents");
    fs::resize_file(file, size);
    EXPECT_EQ(read_checked(file), std::nullopt) << size;
  }
  write_checked(file, "some contents");
  std::fstream(file).seekp(18).put('!');
  EXPECT_EQ(read_checked(file), std::nullopt);
  write_checked(file, "some contents");
  fs::permissions(file, fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(read_checked(file), std::nullopt);
  EXPECT_EQ(read_checked(folder.path), std::nullopt);
}

TEST_F(Files, AFullDiskKeepsTheOldContentsAndLeavesNoLitter) {
  write_checked(file, "old");
  rlimit usual;
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full{100, usual.rlim_max};
  const auto handler = signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full);
  const bool written = write_checked(file, std::string(1000, 'x'));
  setrlimit(RLIMIT_FSIZE, &usual);
  signal(SIGXFSZ, handler);
  EXPECT_FALSE(written);
  EXPECT_EQ(read_checked(file), "old");
  EXPECT_EQ(files_in(file.parent_path()), std::vector{file});
}

TEST_F(Files, AFolderThatCannotBeWrittenOnlyFails) {
  write_checked(file, "not a folder");
  EXPECT_FALSE(write_checked(file / "below" / "name", "text"));
  EXPECT_FALSE(write_checked(fs::path() / "name", "text"));
}

TEST_F(Files, ReadersNeverSeeHalfOfAWrite) {
  const std::string first(100'000, 'a'), second(50'000, 'b');
  write_checked(file, first);
  const std::jthread writer([&] {
    for (int i = 0; i < 100; ++i) write_checked(file, i % 2 ? first : second);
  });
  for (int i = 0; i < 200; ++i) {
    const auto contents = read_checked(file);
    ASSERT_TRUE(contents == first || contents == second);
  }
}

TEST_F(Files, TheCacheFolderFollowsTheEnvironment) {
  const ScopedVariable home("HOME", "/home/a"), xdg("XDG_CACHE_HOME", "relative");
  const ScopedVariable unchosen("CYOFFLOAD_CACHE_DIR", "");
  EXPECT_EQ(cache_folder(), "/home/a/.cache/cyoffload");
  const ScopedVariable homeless("HOME", "");
  EXPECT_EQ(cache_folder(), "");
  const ScopedVariable absolute("XDG_CACHE_HOME", "/x");
  EXPECT_EQ(cache_folder(), "/x/cyoffload");
  const ScopedVariable chosen("CYOFFLOAD_CACHE_DIR", "here");
  EXPECT_EQ(cache_folder(), fs::current_path() / "here");
}

TEST_F(Files, KernelsAreKeptByCompilerSourceAndContraction) {
  const KernelCache cache(folder.path, "one");
  cache.store({"text"}, "binary");
  EXPECT_EQ(cache.find({"text"}), "binary");
  EXPECT_EQ(cache.find({"tex"}), std::nullopt);
  EXPECT_EQ(cache.find({.text = "text", .contract = true}), std::nullopt);
  EXPECT_EQ(KernelCache(folder.path, "two").find({"text"}), std::nullopt);
}

TEST_F(Files, AFullCacheDropsWhatWasUsedLongestAgoAndOnlyItsOwn) {
  const KernelCache cache(folder.path, "one", 2500);
  const std::string binary(1000, 'x');
  cache.store({"used"}, binary);
  cache.store({"unused"}, binary);
  const fs::path notes = folder.path / "kernels" / "notes.txt";
  const fs::path half_written = folder.path / "kernels" / "0123456789abcdef.AbCdEf";
  write_checked(notes, binary);
  write_checked(half_written, binary);
  for (const fs::path& path : files_in(folder.path / "kernels")) {
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
  }
  cache.find({"used"});
  cache.store({"new"}, binary);
  EXPECT_TRUE(cache.find({"used"}) && cache.find({"new"}));
  EXPECT_FALSE(cache.find({"unused"}));
  EXPECT_FALSE(fs::exists(half_written));
  EXPECT_TRUE(fs::exists(notes));
}

}  // namespace
}  // namespace cyoffload::device
