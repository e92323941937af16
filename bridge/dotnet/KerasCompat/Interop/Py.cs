using System.Collections.Concurrent;
using System.Diagnostics.CodeAnalysis;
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
    private static Python.Runtime.Py.GILState? pin;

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
        Call("runtime.settings.change", [function, .. arguments]);
        Interlocked.Increment(ref settingsVersion);
    }

    /// <summary>Runs with the GIL held, and turns Python's errors into .NET's.</summary>
    public static T Locked<T>(Func<T> work) => Locked(work, static work => work());

    /// <summary>The same without a closure, for the paths that every op takes.</summary>
    public static T Locked<TState, T>(TState state, Func<TState, T> work)
    {
        KerasRuntime.EnsureStarted();
        using Shutdown.Visit visit = Shutdown.EnterPython();
        using (Python.Runtime.Py.GIL())
        {
            try
            {
                if (pin is null && visit.IsOutermost)
                {
                    settingsSeen = 0; // they went with the state of the last call
                    pin = ++callsUnpinned > CallsBeforePinning ? Pin() : null;
                }

                if (settingsSeen != settingsVersion)
                {
                    settingsSeen = settingsVersion;
                    Function("runtime.settings.apply_to_this_thread").Invoke().Dispose();
                }

                return work(state);
            }
            catch (PythonException error)
            {
                throw Errors.Translate(error);
            }
        }
    }

    /// <summary>Frees the Python state of a thread that is about to end.</summary>
    public static void LeaveThread() => Locked(() =>
    {
        pin?.Dispose();
        return pin = null;
    });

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
        T result = Locked((entered.Contexts, function, arguments, named), static call =>
        {
            PyObject value = call.Contexts.Length == 0
                ? Apply(Function(call.function), call.arguments, call.named)
                : Apply(Function("runtime.host.call_within"), [call.Contexts, Function(call.function), .. call.arguments], call.named);
            return Results.Consume<T>(value);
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

    /// <summary>An inner scope that is never left keeps a thread's Python state, but not the GIL, between calls.</summary>
    [SuppressMessage("Usage", "CA1816", Justification = "Its finalizer would throw when the thread has ended.")]
    private static Python.Runtime.Py.GILState Pin()
    {
        Python.Runtime.Py.GILState scope = Python.Runtime.Py.GIL();
        GC.SuppressFinalize(scope);
        return scope;
    }
}

/// <summary>The result of a call that has none.</summary>
internal sealed class Nothing;
