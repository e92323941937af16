using System.Runtime.InteropServices;

namespace KerasCompat;

/// <summary>Functions of the C library, which not every system has.</summary>
internal static class CLibrary
{
    private const nuint HugePageBytes = 2 << 20;
    private const int HugePageAdvice = 14;

    /// <summary>The function's address, or 0.</summary>
    public static nint Find(string function) => NativeLibrary.TryGetExport(NativeLibrary.GetMainProgramHandle(), function, out nint address) ? address : 0;

    /// <summary>Filling a large new array is mostly page faults, which Linux can make few. A refusal costs only time.</summary>
    public static unsafe void AskForHugePages(nuint start, nuint bytes)
    {
        if (bytes >= 2 * HugePageBytes && OperatingSystem.IsLinux() && Find("madvise") is not 0 and nint advise)
        {
            nuint skipped = (HugePageBytes - (start % HugePageBytes)) % HugePageBytes;
            nuint length = (bytes - skipped) / HugePageBytes * HugePageBytes;
            _ = ((delegate* unmanaged<nuint, nuint, int, int>)advise)(start + skipped, length, HugePageAdvice);
        }
    }
}
