using System.Runtime.InteropServices;

namespace KerasCompat;

/// <summary>By default, a write past the limit on file sizes ends a Unix process. Python's own executable prevents that too.</summary>
internal static class FileSizeLimit
{
    private const PosixSignal Exceeded = (PosixSignal)25; // SIGXFSZ

    private static PosixSignalRegistration? registration;

    /// <summary>From now on such a write fails with an error.</summary>
    public static void ReportAsError()
    {
        if (!OperatingSystem.IsWindows())
        {
            LazyInitializer.EnsureInitialized(ref registration, static () => PosixSignalRegistration.Create(Exceeded, static signal => signal.Cancel = true));
        }
    }
}
