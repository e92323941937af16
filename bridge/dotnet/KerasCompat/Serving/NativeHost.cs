using System.Diagnostics;
using System.Runtime.InteropServices;
using System.Text;

namespace KerasCompat;

/// <summary>What the process must do for either engine's native library.</summary>
internal static unsafe class NativeHost
{
    private static int isWatchingExit;

    /// <summary>Sets a variable that the user has not set. Native code reads the C library's own copy, which .NET leaves alone.</summary>
    public static void SetDefaultVariable(string name, string value)
    {
        fixed (byte* nameText = CString(name), valueText = CString(Environment.GetEnvironmentVariable(name) ?? value))
        {
            if (OperatingSystem.IsWindows())
            {
                _ = ((delegate* unmanaged<byte*, byte*, int>)NativeLibrary.GetExport(NativeLibrary.Load("ucrtbase.dll"), "_putenv_s"))(nameText, valueText);
            }
            else if (CLibrary.Find("setenv") is not 0 and nint setenv)
            {
                _ = ((delegate* unmanaged<byte*, byte*, int, int>)setenv)(nameText, valueText, 0);
            }
        }
    }

    /// <summary>The paths of the libraries in this process. On macOS, .NET lists only the executable, so its loader is asked.</summary>
    public static string[] LoadedLibraries()
    {
        if (OperatingSystem.IsMacOS())
        {
            var count = (delegate* unmanaged<int>)CLibrary.Find("_dyld_image_count");
            var name = (delegate* unmanaged<int, nint>)CLibrary.Find("_dyld_get_image_name");
            return [.. Enumerable.Range(0, count()).Select(index => Marshal.PtrToStringUTF8(name(index)) ?? "")];
        }

        using Process self = Process.GetCurrentProcess();
        return [.. self.Modules.Cast<ProcessModule>().Select(module => module.FileName)];
    }

    public static byte[] CString(string text) => Encoding.UTF8.GetBytes(text + '\0');

    /// <summary>A call that is still running would crash in C++'s destructors. Where Python runs, its own exit sees to this.</summary>
    public static void FinishCallsAtExit()
    {
        if (Interlocked.Exchange(ref isWatchingExit, 1) == 0)
        {
            AppDomain.CurrentDomain.ProcessExit += (_, _) =>
            {
                if (!KerasRuntime.IsStarted && !Shutdown.Quiesce() && CLibrary.Find("_exit") is not 0 and nint exit)
                {
                    ((delegate* unmanaged<int, void>)exit)(Environment.ExitCode);
                }
            };
        }
    }
}
