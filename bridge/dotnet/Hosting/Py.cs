using System.Collections.Concurrent;
using Python.Runtime;

namespace KerasCompat;

/// <summary>
/// The one door to Python. It takes the GIL for the length of a call and no longer, so no caller
/// can hold it across an await, and no user's code runs while it is held.
/// </summary>
internal static class Py
{
    // Pinning saves time on each call, but nothing frees the state when the thread ends.
    private const int CallsBeforePinning = 200;

    private static readonly ConcurrentDictionary<string, PyObject> Functions = new();

    [ThreadStatic]
    private static PinnedThread? pinned;

    [ThreadStatic]
    private static int callsUnpinned;

    [ThreadStatic]
    private static int settingsSeen;

    private static int settingsVersion = 1;

    /// <summary>Calls a function, named within <c>bridge.calls</c> or as <c>kc.…</c>, and converts its result.</summary>
    public static T Call<T>(string function, params object?[] arguments) => CallNamed<T>(function, arguments, []);

    public static void Call(string function, params object?[] arguments) => Call<Nothing>(function, arguments);

    /// <summary>A named argument that is null is not sent, so that the default is Keras's.</summary>
    public static T CallNamed<T>(string function, object?[] arguments, (string Name, object? Value)[] named) =>
        Invoke<T>(function, arguments, named, Ambient.Current);

    /// <summary>For long calls that manage their own gradients, which an open tape must not record or wait for.</summary>
    public static T CallUnrecorded<T>(string function, object?[] arguments, params (string Name, object? Value)[] named) =>
        Invoke<T>(function, arguments, named, Ambient.Current?.WithoutTapes());

    /// <summary>Keras keeps its settings for each thread. These are made to hold on all of them.</summary>
    public static void ChangeSettings(string function, params object?[] arguments)
    {
        Call("settings.change", [function, .. arguments]);
        Interlocked.Increment(ref settingsVersion);
    }

    /// <summary>Runs with the GIL held, and turns Python's errors into .NET's.</summary>
    public static T Locked<T>(Func<T> work)
    {
        KerasRuntime.EnsureStarted();
        using Shutdown.Visit visit = Shutdown.EnterPython();
        if (pinned is null && visit.IsOutermost)
        {
            settingsSeen = 0; // they went with the state of the last call
            pinned = ++callsUnpinned > CallsBeforePinning ? new() : null;
        }

        using (Python.Runtime.Py.GIL())
        {
            try
            {
                if (settingsSeen != settingsVersion)
                {
                    settingsSeen = settingsVersion;
                    Function("settings.adopt").Invoke().Dispose();
                }

                return work();
            }
            catch (PythonException error)
            {
                throw Errors.Translate(error);
            }
        }
    }

    /// <summary>Frees the Python state of a thread that is about to end.</summary>
    public static void LeaveThread()
    {
        using Shutdown.Visit visit = Shutdown.EnterPython();
        pinned?.Release();
        (pinned, settingsSeen) = (null, 0);
    }

    /// <summary>Needs the GIL.</summary>
    public static PyObject Function(string name) => Functions.GetOrAdd(name, static name =>
    {
        using PyObject calls = Python.Runtime.Py.Import("bridge.calls");
        using PyString text = new(name);
        return calls.InvokeMethod("resolve", text);
    });

    /// <summary>Needs the GIL. The result is the caller's to dispose.</summary>
    public static PyObject Apply(string function, params object?[] arguments) => Apply(Function(function), arguments, []);

    private static T Invoke<T>(string function, object?[] arguments, (string Name, object? Value)[] named, Ambient? ambient)
    {
        using Ambient.Entered entered = Ambient.Enter(ambient);
        Handle[] contexts = entered.Contexts;
        T result = Locked(() =>
        {
            using PyObject value = contexts.Length == 0
                ? Apply(Function(function), arguments, named)
                : Apply(Function("host.call_within"), [contexts, Function(function), .. arguments], named);
            return Results.Read<T>(value);
        });
        HandleTable.SweepIfDue();
        return result;
    }

    private static PyObject Apply(PyObject function, object?[] arguments, (string Name, object? Value)[] named)
    {
        using PyTuple positional = Arguments.Tuple(arguments);
        using PyDict? keywords = Arguments.Keywords(named);
        return function.Invoke(positional, keywords);
    }

    /// <summary>Keeps a thread's Python state, and so its thread-local values, between calls.</summary>
    private sealed class PinnedThread
    {
        private readonly Python.Runtime.Py.GILState gil = Python.Runtime.Py.GIL();
        private readonly nint state = PythonEngine.BeginAllowThreads();

        // Its finalizer would throw when the thread has ended.
#pragma warning disable CA1816
        public PinnedThread() => GC.SuppressFinalize(gil);
#pragma warning restore CA1816

        public void Release()
        {
            PythonEngine.EndAllowThreads(state);
            gil.Dispose();
        }
    }
}

/// <summary>The result of a call that has none.</summary>
internal sealed class Nothing;
