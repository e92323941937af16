using System.Reflection;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;
using Python.Runtime;

namespace KerasCompat;

/// <summary>How <see cref="KerasRuntime.Start"/> sets Python up.</summary>
public sealed class RuntimeOptions
{
    /// <summary>An interpreter, or the folder of an environment. It takes precedence over <c>KERAS_COMPAT_PYTHON</c>.</summary>
    public string? Python { get; init; }

    /// <summary>Hides every GPU, as <see cref="Devices.UseCpuOnly"/> does.</summary>
    public bool CpuOnly { get; init; }

    /// <summary>Takes GPU memory as it is needed, as <see cref="Devices.EnableMemoryGrowth"/> does.</summary>
    public bool GpuMemoryGrowth { get; init; }

    /// <summary>Variables to set before TensorFlow loads. On Unix it cannot see those that .NET has set.</summary>
    public IReadOnlyDictionary<string, string>? Environment { get; init; }
}

/// <summary>The Python that runs Keras in this process. It starts by itself on first use.</summary>
public static class KerasRuntime
{
    private static readonly Lock Gate = new();
    private static volatile bool started;
    private static ExceptionDispatchInfo? failure;
    private static TextWriter? output;
    private static TextWriter? errorOutput;

    /// <summary>The version of this assembly, and of the Python package that it needs.</summary>
    public static string Version { get; } =
        typeof(KerasRuntime).Assembly.GetCustomAttribute<AssemblyInformationalVersionAttribute>()!.InformationalVersion.Split('+')[0];

    /// <summary>Whether Python is running.</summary>
    public static bool IsStarted => started;

    /// <summary>The number of handles that are neither disposed nor collected yet.</summary>
    public static int LiveHandles => started ? HandleTable.Count : 0;

    /// <summary>Where progress and summaries go: the console, unless it is set. <see cref="TextWriter.Null"/> silences them.</summary>
    public static TextWriter Output
    {
        get => output ?? Console.Out;
        set => output = TextWriter.Synchronized(value);
    }

    /// <summary>Where Python's warnings go: the console's error stream, unless it is set.</summary>
    public static TextWriter ErrorOutput
    {
        get => errorOutput ?? Console.Error;
        set => errorOutput = TextWriter.Synchronized(value);
    }

    /// <summary>Whether models get fused layers, our loop and automatic XLA. With it off, Keras's own forms and loop run.</summary>
    public static bool Acceleration
    {
        get => Py.Call<bool>("kc.is_accelerated");
        set => Py.Call("kc.set_acceleration", value);
    }

    /// <summary>
    /// Makes sure that there is an environment with TensorFlow and Keras. If none is found, it makes one in the user's
    /// cache, which takes minutes and needs the network. Every later program finds that one, with or without this call.
    /// </summary>
    /// <param name="python">The Python to make it with, if that is not on the PATH.</param>
    public static void Provision(string? python = null)
    {
        if (started || PythonEngine.IsInitialized)
        {
            return;
        }

        if (Environments.Named(Facts.PythonVariable) is [_])
        {
            Interpreter.Find(null); // it is the only one that will be tried, so its fault is the news
        }
        else if (!Interpreter.AnyWorks())
        {
            Provisioning.Run(python);
        }
    }

    /// <summary>Starts Python now. With options it must come before any other use. After a failure to find Python it can be tried again.</summary>
    /// <param name="options">Which Python to use, and its first settings. Left out, they are the defaults.</param>
    public static void Start(RuntimeOptions? options = null)
    {
        lock (Gate)
        {
            failure?.Throw();
            if (started)
            {
                if (options is not null)
                {
                    throw new InvalidOperationException("Python has started already, so these options come too late. Call KerasRuntime.Start first.");
                }

                return;
            }

            // When Python has loaded this assembly, there is nothing to find.
            Interpreter? interpreter = PythonEngine.IsInitialized ? null : Interpreter.Find(options?.Python);
            string? packages = interpreter is { HasPackage: false } ? BundledPackages(interpreter) : null;
            try
            {
                Launch(interpreter, packages, options ?? new());
                started = true;
            }
            catch (Exception error)
            {
                // Python cannot be started twice in a process.
                failure = ExceptionDispatchInfo.Capture(new KerasException($"Python failed to start: {error.Message}", inner: error));
                failure.Throw();
            }
        }
    }

    /// <summary>Frees, now, every handle that has been forgotten. It happens by itself as memory grows.</summary>
    public static void Collect()
    {
        if (started)
        {
            HandleTable.Sweep(GC.MaxGeneration);
        }
    }

    internal static void EnsureStarted()
    {
        if (!started && !Gate.IsHeldByCurrentThread)
        {
            Start();
        }
    }

    private static void Launch(Interpreter? interpreter, string? packages, RuntimeOptions options)
    {
        if (interpreter is not null)
        {
            FileSizeLimit.ReportAsError();
            if (OperatingSystem.IsWindows())
            {
                NativeLibrary.Load(interpreter.Library); // unlike pythonnet, this looks beside it for what it needs
            }

            Runtime.PythonDLL = interpreter.Library;
            PythonEngine.ProgramName = interpreter.Executable;
            PythonEngine.Initialize();
            PythonEngine.BeginAllowThreads();
        }

        Shutdown.TakeOver();
        using (Python.Runtime.Py.GIL())
        {
            using PyModule scope = Python.Runtime.Py.CreateScope();
            scope.Set("packages", packages).Exec("import sys\nif packages: sys.path.insert(0, packages)");
            using PyObject watch = new Func<Func<bool>>(Stall.WatchThisThread).ToPython();
            Py.Apply("runtime.startup.prepare", options.Environment?.ToDictionary() ?? [], options.CpuOnly, options.GpuMemoryGrowth, watch).Dispose();
        }

        if (interpreter is null)
        {
            Py.Call("runtime.startup.as_guest", Py.Locked(() => new Func<bool>(Shutdown.Quiesce).ToPython()));
            return;
        }

        Func<bool> isTerminal = () => output is null && !Console.IsOutputRedirected;
        Py.Call("runtime.startup.as_host", new Action<bool, string>(Write), isTerminal);
        AppDomain.CurrentDomain.ProcessExit += (_, _) => Py.Call("runtime.startup.finish", Shutdown.Quiesce(), Environment.ExitCode);
    }

    private static void Write(bool isError, string text) => OutputQueue.Write(isError ? ErrorOutput : Output, text);

    /// <summary>A zip of our Python packages, for an environment that has only TensorFlow and Keras.</summary>
    private static string BundledPackages(Interpreter interpreter)
    {
        using Stream? bundled = Interpreter.Resource("packages.zip");
        if (bundled is null)
        {
            // `keras-compat run` passes them this way, so that editing Python does not rebuild C#.
            return Environment.GetEnvironmentVariable(Facts.PackagesVariable)
                ?? throw new KerasException($"{interpreter.Executable} lacks the keras-compat package. Install its wheel there.");
        }

        // Not named by a hash: .NET would load the system's OpenSSL for it, ahead of the one that a conda Python needs.
        Guid build = typeof(KerasRuntime).Module.ModuleVersionId;
        string path = Path.Combine(Directory.CreateDirectory(interpreter.Cache).FullName, $"packages-{build:N}.zip");
        if (!File.Exists(path))
        {
            string scratch = $"{path}.{Guid.NewGuid():N}";
            using (FileStream file = File.Create(scratch))
            {
                bundled.CopyTo(file);
            }

            File.Move(scratch, path, overwrite: true);
        }

        return path;
    }
}
