internal static class DeadlockCases
{
    /// <summary>This thread stands for a UI thread, which the other one's code waits for.</summary>
    [Isolated]
    public static void CodeThatWaitsForThisThreadCannotHangIt()
    {
        using Meeting inWriter = new(), inLoss = new();
        using Sequential printing = ModelCases.Small(), computing = ModelCases.Small(), other = ModelCases.Small();
        NDArray x = Noise(8, 4), y = Noise(8, 2);
        using WaitingWriter writer = new(inWriter);
        KerasRuntime.Output = writer;
        computing.Compile("sgd", Loss.From((wanted, got) =>
        {
            inLoss.ArriveAndWait();
            return Ops.Square(wanted - got);
        }));

        Task[] tasks = [Task.Run(() => printing.Evaluate(x, y)), Task.Run(() => computing.TrainOnBatch(x, y))];
        inWriter.WaitForArrival();
        inLoss.WaitForArrival();
        other.Fit(x, y, epochs: 2); // it writes too
        Throws<InvalidOperationException>(() => printing.Save(Scratch("m.keras")), "another thread", "your code");
        Throws<InvalidOperationException>(() => computing.Evaluate(x, y), "another thread", "your code");

        inWriter.Release();
        inLoss.Release();
        Task.WaitAll(tasks);
        That(writer.ToString().Contains("Epoch 2/2"));
        printing.Save(Scratch("m.keras"));
    }

    private sealed class Meeting : IDisposable
    {
        private readonly ManualResetEventSlim arrived = new(), released = new();

        public void ArriveAndWait()
        {
            arrived.Set();
            released.Wait();
        }

        public void WaitForArrival() => arrived.Wait();

        public void Release() => released.Set();

        public void Dispose()
        {
            arrived.Dispose();
            released.Dispose();
        }
    }

    private sealed class WaitingWriter(Meeting meeting) : StringWriter
    {
        public override void Write(string? value)
        {
            meeting.ArriveAndWait();
            base.Write(value);
        }
    }
}
