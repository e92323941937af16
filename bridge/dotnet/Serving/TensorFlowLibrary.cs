using System.Diagnostics;
using System.Runtime.InteropServices;

namespace KerasCompat;

/// <summary>Finds and loads the native library of TensorFlow's wheel, by looking at files: no Python runs.</summary>
internal static unsafe class TensorFlowLibrary
{
    private const string Series = "2.22";
    private const string Variable = "KERAS_COMPAT_TENSORFLOW";

    // The one private name that serving uses: tensorflow::LocalDevice::use_global_threadpool_.
    private const string SharesThreadsSymbol = "_ZN10tensorflow11LocalDevice22use_global_threadpool_E";

    private static readonly string FileName =
        OperatingSystem.IsWindows() ? "tensorflow_cc.dll" : OperatingSystem.IsMacOS() ? "libtensorflow_cc.2.dylib" : "libtensorflow_cc.so.2";

    private static readonly Lock Gate = new();
    private static nint handle;

    /// <summary>
    /// TensorFlow's flag that makes a new session share the process's threads, whose number the first
    /// session fixed. Null if this build does not export it.
    /// </summary>
    public static bool* SharesThreads => NativeLibrary.TryGetExport(handle, SharesThreadsSymbol, out nint address) ? (bool*)address : null;

    public static void Load(string? configured)
    {
        lock (Gate)
        {
            if (handle != 0)
            {
                return;
            }

            // A second copy would register every op again, which aborts the process.
            string path = AlreadyLoaded() ?? Find(configured);
            QuietenLog();
            handle = Open(path);
            NativeLibrary.SetDllImportResolver(typeof(Native).Assembly, (name, _, _) => name == Native.Library ? handle : 0);
            AppDomain.CurrentDomain.ProcessExit += (_, _) => FinishCalls();
        }
    }

    private static string? AlreadyLoaded()
    {
        using Process self = Process.GetCurrentProcess();
        return self.Modules.Cast<ProcessModule>().FirstOrDefault(module => module.ModuleName == FileName)?.FileName;
    }

    private static string Find(string? configured)
    {
        List<string> tried = [];
        foreach ((string origin, string place) in Candidates(configured))
        {
            string? path = PathsIn(Path.GetFullPath(place)).FirstOrDefault(File.Exists);
            string? version = path is null ? null : WheelVersion(path);
            if (path is not null && (version is null || IsSupported(version)))
            {
                return path;
            }

            tried.Add($"  {place} ({origin}): {(path is null ? "it is not there" : $"it has TensorFlow {version}")}.");
        }

        throw new KerasException(
            $"{FileName} of TensorFlow {Series} was not found. Tried:\n{string.Join('\n', tried)}\n"
            + $"Set {Variable}, or the library argument, to the tensorflow folder of that wheel.");
    }

    /// <summary>A place that the user names is the last one tried.</summary>
    private static IEnumerable<(string Origin, string Place)> Candidates(string? configured)
    {
        if (configured is not null)
        {
            return [("the library argument", configured)];
        }

        if (Environments.Named(Variable) is [var library])
        {
            return [library];
        }

        (string, string) beside = ("beside the application", AppContext.BaseDirectory);
        return Environments.Named(Environments.PythonVariable) is [var (origin, python)]
            ? [beside, (origin, OnPath(python).FirstOrDefault() ?? python)]
            : [
                beside,
                .. Environments.Unnamed(),
                .. OnPath("python3").Concat(OnPath("python")).Take(1).Select(found => ("PATH", found)),
            ];
    }

    private static IEnumerable<string> OnPath(string command) =>
        Path.GetFileName(command) != command || Path.Exists(command)
            ? []
            : (Environment.GetEnvironmentVariable("PATH") ?? "").Split(Path.PathSeparator).Select(folder => Path.Combine(folder, command)).Where(File.Exists);

    /// <summary>Where the library would be if the place is the file itself, its folder, an environment or an interpreter.</summary>
    private static IEnumerable<string> PathsIn(string place)
    {
        if (Path.GetFileName(place) == FileName)
        {
            return [place];
        }

        // An interpreter is often a link out of its environment, so it is not followed.
        string[] roots = File.Exists(place) ? [Path.GetDirectoryName(place)!, Path.GetFullPath(Path.Combine(place, "..", ".."))] : [place];
        IEnumerable<string> packages =
            from root in roots
            from lib in (string[])["lib", "lib64", "local/lib", "Lib"]
            let parent = Path.Combine(root, lib)
            where Directory.Exists(parent)
            from python in Directory.EnumerateDirectories(parent, "python3*").Append(parent)
            from name in (string[])["site-packages", "dist-packages"]
            select Path.Combine(python, name);
        return packages.Prepend(place).Select(folder => Path.Combine(folder, "tensorflow", FileName)).Prepend(Path.Combine(place, FileName));
    }

    /// <summary>Null where the library has been copied out of its wheel.</summary>
    private static string? WheelVersion(string library) =>
        Directory.GetParent(library) is { Name: "tensorflow", Parent: DirectoryInfo packages }
            ? packages.EnumerateDirectories("tensorflow*.dist-info").Select(folder => Path.GetFileNameWithoutExtension(folder.Name).Split('-'))
                .FirstOrDefault(parts => parts is ["tensorflow" or "tensorflow_cpu" or "tensorflow_intel", _])?[1]
            : null;

    private static bool IsSupported(string version) => version.StartsWith(Series + ".", StringComparison.Ordinal);

    private static nint Open(string path)
    {
        try
        {
            nint library = NativeLibrary.Load(path);
            string version = Marshal.PtrToStringUTF8(((delegate* unmanaged<nint>)NativeLibrary.GetExport(library, "TF_Version"))())!;
            return IsSupported(version) ? library : throw new KerasException($"{path} is TensorFlow {version}, not {Series}.");
        }
        catch (Exception error) when (error is DllNotFoundException or BadImageFormatException or EntryPointNotFoundException)
        {
            throw new KerasException($"{path} cannot be loaded. It needs the wheel's framework library beside it. {error.Message}", inner: error);
        }
    }

    /// <summary>Errors reach the caller as exceptions. On Unix, TensorFlow cannot see a variable that .NET sets.</summary>
    private static void QuietenLog()
    {
        if (CLibrary.Find("setenv") is not 0 and nint setenv)
        {
            fixed (byte* name = "TF_CPP_MIN_LOG_LEVEL\0"u8, level = "3\0"u8)
            {
                _ = ((delegate* unmanaged<byte*, byte*, int, int>)setenv)(name, level, 0);
            }
        }
    }

    /// <summary>A call that is still running would crash in C++'s destructors. Where Python runs, its own exit sees to this.</summary>
    private static void FinishCalls()
    {
        if (!KerasRuntime.IsStarted && !Shutdown.Quiesce() && CLibrary.Find("_exit") is not 0 and nint exit)
        {
            ((delegate* unmanaged<int, void>)exit)(Environment.ExitCode);
        }
    }
}
