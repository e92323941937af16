using System.Runtime.InteropServices;

namespace KerasCompat;

/// <summary>Filling a large new array is mostly page faults. NumPy avoids them in the same way.</summary>
internal static partial class HugePages
{
    private const nuint PageBytes = 2 << 20;
    private const int HugePageAdvice = 14;

    /// <summary>Asks Linux to back the untouched memory with huge pages. A refusal costs only time.</summary>
    public static void Request(nuint start, nuint bytes)
    {
        if (bytes >= 2 * PageBytes && OperatingSystem.IsLinux())
        {
            nuint skipped = (PageBytes - (start % PageBytes)) % PageBytes;
            _ = Advise(start + skipped, (bytes - skipped) / PageBytes * PageBytes, HugePageAdvice);
        }
    }

    [LibraryImport("libc", EntryPoint = "madvise")]
    [DefaultDllImportSearchPaths(DllImportSearchPath.SafeDirectories)]
    private static partial int Advise(nuint start, nuint bytes, int advice);
}
