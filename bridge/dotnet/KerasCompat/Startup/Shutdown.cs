using System.Reflection;
using Python.Runtime;

namespace KerasCompat;

/// <summary>
/// Ends the process promptly. TensorFlow crashes if its static objects are destroyed under a running
/// op, so at exit every other thread is stopped for good the next time it crosses the border. A fit
/// crosses it once a batch.
/// </summary>
internal static class Shutdown
{
    private static readonly TimeSpan Patience = TimeSpan.FromSeconds(2);
    private static int threadsInPython;
    private static volatile Thread? exiting;

    [ThreadStatic]
    private static int depth;

    public static bool HasFinished => exiting is not null;

    public static Visit EnterPython() => new(depth + 1);

    /// <summary>For the length of a user's callback, which may block, or itself end the process.</summary>
    public static Visit LeavePython() => new(0);

    /// <summary>Replaces pythonnet's exit handler, which takes many seconds with TensorFlow loaded.</summary>
    public static void TakeOver()
    {
        const BindingFlags Private = BindingFlags.NonPublic | BindingFlags.Static;
        MethodInfo handler = typeof(PythonEngine).GetMethod("OnProcessExit", Private)
            ?? throw new KerasException("This pythonnet has no PythonEngine.OnProcessExit. Use the Python.Runtime.dll that comes with KerasCompat.");
        AppDomain.CurrentDomain.ProcessExit -= handler.CreateDelegate<EventHandler>();
    }

    /// <summary>Stops the other threads. False if one is in a call too long to wait for.</summary>
    public static bool Quiesce()
    {
        exiting = Thread.CurrentThread;
        Interlocked.MemoryBarrier();
        return SpinWait.SpinUntil(() => Volatile.Read(ref threadsInPython) <= (depth > 0 ? 1 : 0), Patience);
    }

    private static void SetDepth(int value)
    {
        int change = Math.Sign(value) - Math.Sign(depth);
        depth = value;
        if (change == 0)
        {
            return;
        }

        Stall.NoteCrossing(intoPython: change > 0);
        Interlocked.Add(ref threadsInPython, change);
        if (change > 0 && exiting is Thread thread && thread != Thread.CurrentThread)
        {
            // Throwing would turn a clean exit into an unhandled exception.
            Interlocked.Decrement(ref threadsInPython);
            Thread.Sleep(Timeout.Infinite);
        }
    }

    internal readonly struct Visit : IDisposable
    {
        private readonly int previous = depth;

        public Visit(int newDepth) => SetDepth(newDepth);

        public bool IsOutermost => previous == 0;

        public void Dispose() => SetDepth(previous);
    }
}
