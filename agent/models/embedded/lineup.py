"""The models that `--model local` chooses from, and what a model asks of a computer."""

from dataclasses import dataclass

GB = 10**9
DEFAULT = "Qwen/Qwen3-4B-Instruct-2507"
FALLBACK = "HuggingFaceTB/SmolLM3-3B"
SMALLEST = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
DOWNLOAD_BYTES = {DEFAULT: 8_050_000_000, FALLBACK: 6_200_000_000, SMALLEST: 3_400_000_000}  # the best model first


@dataclass(frozen=True, slots=True)
class Needs:
    """In GB. Each is in proportion to the download, as measured for SmolLM3-3B."""

    download: float
    quantised_copy: float
    first_start: int  # memory, while the copy is made
    later_starts: int

    @classmethod
    def of(cls, download_bytes: int) -> "Needs":
        size = download_bytes / GB
        return cls(size, size * 0.28, max(round(size * 2), 1), max(round(size * 0.8), 1))

    def fit_in(self, memory_bytes: int) -> bool:
        return self.first_start <= round(memory_bytes / GB)


def fitting(memory_bytes: int) -> list[str]:
    """Best first. The smallest is always among them, as swap may see it through its first start."""
    return [repo for repo, size in DOWNLOAD_BYTES.items() if repo == SMALLEST or Needs.of(size).fit_in(memory_bytes)]


def needs_in_words(download_bytes: int, memory_bytes: int) -> str:
    needs = Needs.of(download_bytes)
    words = (
        f"It takes about {needs.quantised_copy:.1f} GB more on disk, and about {needs.first_start} GB of memory at its "
        f"first start and {needs.later_starts} GB after that. This computer has {memory_bytes / GB:.0f} GB"
    )
    return f"{words}." if needs.fit_in(memory_bytes) else f"{words}, so it may be very slow, or fail to start."
