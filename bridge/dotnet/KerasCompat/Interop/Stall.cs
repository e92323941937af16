namespace KerasCompat;

/// <summary>
/// Notices a thread that stays in the user's code, and makes no Keras call. If it holds a model's lock,
/// it may be waiting for the very thread that wants the lock, as a writer does that invokes a UI thread.
/// </summary>
internal sealed class Stall
{
    private const long PatienceMilliseconds = 5000;
    private const long InPython = long.MaxValue;

    [ThreadStatic]
    private static Stall? ofThisThread;

    private long leftPythonAt = InPython;

    /// <summary>Python calls this. Any thread may call the result.</summary>
    public static Func<bool> WatchThisThread() => (ofThisThread ??= new()).IsStalled;

    public static void NoteCrossing(bool intoPython)
    {
        if (ofThisThread is Stall stall)
        {
            Volatile.Write(ref stall.leftPythonAt, intoPython ? InPython : Environment.TickCount64);
        }
    }

    private bool IsStalled() => Environment.TickCount64 - Volatile.Read(ref leftPythonAt) > PatienceMilliseconds;
}
